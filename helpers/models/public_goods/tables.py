"""The table that a player's model reads: a row a round, with what the others gave in it."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference.core.calling import Arrays
from helpers.inference.core.model import Model
from helpers.models.shared.arguments import check_count, check_number
from helpers.tables.cells import as_text
from helpers.tables.columns import Column, Rule

from .behaviour import checked, others_mean
from .rules import MAX_ROUNDS

OTHERS = Column("others", "the mean that the others gave in this round", low=0, optional=True)
PLAYERS = Column("players", "the size of the group, counting this player", "integer", low=2)
MULTIPLIER = Column("multiplier", "what the pot is multiplied by before it is shared", low=0)
GAME = Column(
    "game", "in place of others: the group, all of whose rows are here", "label", optional=True
)
ROUND = Column("round", "the round's number, which game needs", optional=True)


def _sum_for_mean(trials: pd.DataFrame) -> Any:
    return trials.get("others", 0) > trials["endowment"] * (1 + 1e-9)


def _in_two_games(trials: pd.DataFrame) -> Any:
    if not {"game", "round"} <= set(trials):
        return np.zeros(len(trials), dtype=bool)
    return trials.duplicated(["participant", "round", *({"restart_by"} & set(trials))])


RULES = (
    Rule(
        "others", _sum_for_mean, "is more than the endowment. Give the others' mean, not their sum"
    ),
    Rule(
        "round",
        _in_two_games,
        "comes twice for one participant. If players are numbered afresh in each game, give each "
        "an ID of their own. If one person played several games, add --column restart_by=game, "
        "or a column restart_by",
    ),
)


def design(
    rounds: int = 60, endowment: int = 20, players: int = 4, multiplier: float = 1.6
) -> pd.DataFrame:
    """Rounds with scripted partners, whose mean jumps between a little and a lot.

    Real partners change less than these do, and so reveal less about a player.
    """
    count = check_count("rounds", rounds, 1, MAX_ROUNDS)
    shares = np.resize(np.repeat([0.8, 0.2, 0.6, 0.1, 0.9, 0.4], 5), count)
    return pd.DataFrame({"round": np.arange(1, count + 1)}).assign(
        others=shares * check_count("endowment", endowment),
        endowment=endowment,
        players=check_count("players", players, 2),
        multiplier=check_number("multiplier", multiplier, 0),
    )


def as_trials(
    games: pd.DataFrame, endowment: float, multiplier: float, step: float = 1
) -> pd.DataFrame:
    """A table of whole games as trials for `fit`, in which each seat of each game is a participant.

    Args:
        games: `game`, `round`, `player` and `contribution`, for every member of each group.
        endowment: The most that a player can give.
        multiplier: What the pot is multiplied by before it is shared.
        step: The smallest amount that can be given.
    """
    games = checked(games).sort_values(["game", "player", "round"], ignore_index=True)
    return games.assign(
        participant=games["game"].map(as_text) + "/" + games["player"].map(as_text),
        others=others_mean(games),
        players=games.groupby("game")["player"].transform("nunique"),
        endowment=endowment,
        multiplier=multiplier,
        step=step,
    )


def for_groups(model: Model) -> Model:
    """The same model, able to work out `others` from the rows of a player's group."""
    offered = [replace(c, optional=False) if c == OTHERS else c for c in model.offered]
    return replace(
        model,
        columns=(*model.columns, GAME, ROUND),
        design_columns=tuple(offered),
        rules=(*RULES, *model.rules),
        encode=partial(_encode, model.encode),
        sample=partial(_sample, model.sample),
    )


def _encode(encode: Any, trials: pd.DataFrame, person: np.ndarray) -> Arrays:
    if "others" in trials:
        return encode(trials, person)
    if not {"game", "round"} <= set(trials):
        raise InputError(
            "The model needs what the others gave. Give their mean in a column called others; or "
            "give game and round, with a row for every member of each group. Name a column of "
            'yours with --column game=HEADER or read_trials(columns={"game": "HEADER"}).'
        )
    present = trials.groupby(["game", "round"])["participant"].transform("size")
    expected = trials.get("players", present.groupby(trials["game"]).transform("max").clip(2))
    if (short := (present != expected).to_numpy()).any():
        row = trials.iloc[short.argmax()]
        raise InputError(
            f"Game {row['game']} has {present[short].iloc[0]} rows for round {row['round']:g}, and "
            f"{expected[short].iloc[0]:g} players. Keep a row for every member, with an empty "
            "contribution if they missed it, and give each group a name of its own. Or give the "
            "others' mean in a column called others."
        )
    others = others_mean(trials)
    if (alone := others.isna() & trials["contribution"].notna()).any():
        raise InputError(
            f"Nobody else gave anything in round {trials['round'][alone].iloc[0]:g} of game "
            f"{trials['game'][alone].iloc[0]}. Give what was shown in a column called others."
        )
    return encode(trials.assign(others=others), person)


def _sample(sample: Any, design: pd.DataFrame, *rest: Any) -> pd.DataFrame:
    if "others" not in design:
        raise InputError("A player can be simulated only beside a column called others.")
    return sample(design, *rest)
