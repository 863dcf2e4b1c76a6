"""The rules of the game."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from helpers.errors import InputError
from helpers.models.shared.arguments import check_number

FACTORS = ["aspiration", "sensitivity", "threshold", "information"]
TREATMENTS = ("none", "sum", "individual")
LIMITS = {"aspiration": (-np.inf, np.inf), "sensitivity": (0, np.inf), "threshold": (0, 1)}
MAX_ROUNDS = 100_000
UNSEEN = 0.5  # what a player takes each other player to give, without news of them


def check_factor(name: str, value: Any) -> Any:
    """A value of one of the four factors that an experiment varies."""
    if name != "information":
        return check_number(name, value, *LIMITS[name])
    if not isinstance(value, str) or value not in TREATMENTS:
        raise InputError(f"information must be 'none', 'sum' or 'individual', not {value!r}.")
    return value


def payoff(own: Any, others_sum: Any, players: int, multiplier: float = 1.6) -> Any:
    """What a player keeps of an endowment of 1, plus an equal share of the multiplied pot."""
    share = multiplier / players
    return 1 + (share - 1) * own + share * others_sum


@dataclass(frozen=True)
class Rules:
    """What every player knows before a game starts. `play` describes the fields."""

    players: int
    rounds: int
    multiplier: float
    steps: int | None
    information: str
    aspiration: float
    sensitivity: float
    threshold: float

    def payoff(self, own: Any, others_sum: Any) -> Any:
        return payoff(own, others_sum, self.players, self.multiplier)


def rounded(contribution: np.ndarray, steps: int) -> np.ndarray:
    return np.rint(contribution * steps) / steps


def cooperated(contribution: Any, threshold: float) -> Any:
    """Whether a contribution reaches the threshold, where 0.3 does reach 0.1 + 0.2."""
    return contribution >= threshold - 1e-9
