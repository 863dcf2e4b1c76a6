"""Models of one person's contributions, round by round, given what the rest of their group did."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference.authoring.learning import learning_model
from helpers.inference.core.calling import call
from helpers.inference.core.model import Model
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.simulation import people_in
from helpers.inference.core.values import Params, as_params, complete, match_values, take

from . import giving, tables
from .agents import reinforce
from .rules import payoff
from .view import View

INITIAL = Parameter(
    "initial",
    0,
    1,
    "p₁: the share of the endowment that the player means to give at first",
    typical=(0.2, 0.8),
    ordinary=(0, 1),
)
ASPIRATION = Parameter(
    "aspiration",
    0,
    10,
    "A: the payoff that just satisfies, in endowments",
    typical=(0.9, 1.6),
)
SENSITIVITY = Parameter(
    "sensitivity",
    0.005,
    50,
    "β: how strongly a payoff above or below A moves the player",
    typical=(0.3, 2),
    log=True,
)
THRESHOLD = Parameter(
    "threshold",
    0,
    1,
    "X: the smallest share that counts as cooperating; it acts in steps, so a fit cannot find it",
    typical=(0.3, 0.5),
    fixed=0.4,
)
RATE = Parameter(
    "rate",
    0,
    1,
    "the share of the way to the others that is moved each round",
    typical=(0.1, 0.9),
    ordinary=(1,),
)
GENEROSITY = Parameter(
    "generosity",
    -2,
    2,
    "how much more than the others the player aims to give, as a share of the endowment",
    typical=(-0.25, 0.25),
)


def _start(initial: Any) -> dict[str, Any]:
    return {"propensity": initial}


def _intend(propensity: Any, endowment: Any) -> dict[str, Any]:
    return {"intention": propensity * endowment}


def _aspire(
    propensity: Any,
    contribution: Any,
    others: Any,
    endowment: Any,
    players: Any,
    multiplier: Any,
    aspiration: Any,
    sensitivity: Any,
    threshold: Any,
) -> dict[str, Any]:
    own = contribution / endowment
    earned = payoff(own, (players - 1) * others / endowment, players, multiplier)
    moved = reinforce(propensity, own, earned, aspiration, sensitivity, threshold)
    return {"propensity": moved, "payoff": earned * endowment}


def _match(
    propensity: Any, others: Any, endowment: Any, rate: Any, generosity: Any
) -> dict[str, Any]:
    return {"propensity": propensity + rate * (others / endowment + generosity - propensity)}


def _payoffs(players: Any, multiplier: Any) -> dict[str, tuple[Any, Any]]:
    """Far beyond the best payoff, every aspiration is equally disappointed."""
    best = np.maximum(payoff(0, players - 1, players, multiplier), multiplier)
    return {"aspiration": (0, 2 * best.max(axis=-1, keepdims=True))}


def _place_starts(
    contribution: np.ndarray,
    others: np.ndarray,
    endowment: np.ndarray,
    scored: np.ndarray,
    **starts: Any,
) -> dict[str, Any]:
    """Real players range from rigid to erratic, and a game is short, so there are many peaks."""

    def mean(values: np.ndarray) -> np.ndarray:
        return np.average(np.where(scored, values, 0), -1, scored, keepdims=True)

    def position(parameter: Parameter) -> Any:
        """From 0 to 1 over the typical range."""
        value = parameter.to_working(starts.get(parameter.name, parameter.high))
        return (value - parameter.span[0]) / np.ptp(parameter.span)

    share = contribution / endowment
    spread = np.sqrt(mean((share - mean(share)) ** 2)) + 0.01
    lead = mean(share - others / endowment)
    return {
        "initial": np.where(position(INITIAL) < 0.5, mean(share), np.nan_to_num(share[:, :1])),
        "noise": spread * 0.1 * 20 ** position(giving.NOISE),
        "sensitivity": 0.03 * 300 ** position(SENSITIVITY),
        "aspiration": 0.4 + 1.8 * position(ASPIRATION),
        "rate": position(RATE) ** 2,
        "generosity": lead + 12 * (position(GENEROSITY) - 0.5) ** 3,
    }


def _player(
    name: str, update: Callable[..., Any], parameters: tuple[Parameter, ...], **options: Any
) -> Model:
    model = learning_model(
        name,
        parameters,
        start=_start,
        predict=_intend,
        update=update,
        response=giving.response,
        task=None,
        design=tables.design,
        place_starts=_place_starts,
        **options,
    )
    return tables.for_groups(model)


aspiration = _player(
    "aspiration",
    _aspire,
    (ASPIRATION, SENSITIVITY, INITIAL, THRESHOLD),
    description="A public goods player who repeats what paid more than A, and drops the rest.",
    columns=(tables.OTHERS, tables.PLAYERS, tables.MULTIPLIER),
    limits=_payoffs,
    starts=24,
)
matching = _player(
    "matching",
    _match,
    (RATE, GENEROSITY, INITIAL),
    description="A public goods player who moves towards what the others last gave.",
    columns=(tables.OTHERS,),
    starts=16,
)
UPDATES: dict[str, Callable[..., Any]] = {"aspiration": _aspire, "matching": _match}


class Fitted:
    """An agent for `play`. Each of its seats is taken by one of these people, picked at random.

    Args:
        model: `aspiration` or `matching`.
        params: A table with one row a person, such as a fit's; or a dict for one.
    """

    def __init__(self, model: Model, params: Params) -> None:
        if getattr(model, "name", None) not in UPDATES:
            raise InputError("The model must be public_goods.aspiration or public_goods.matching.")
        params = as_params(params)
        people = people_in(params)
        people = pd.DataFrame({"participant": ["1"]}) if people is None else people
        values = complete(model, match_values(model, params, people))
        table = pd.DataFrame(values, people.index).dropna()
        if table.empty:
            raise InputError("Nobody in the table has a value for every parameter.")
        self.name, self.values = model.name, {name: table[name].to_numpy() for name in table}

    def __call__(self, view: View) -> np.ndarray:
        rules, memory = view.rules, view.memory
        if view.round == 1:
            memory |= take(
                self.values, view.rng.integers(len(self.values["noise"]), size=view.shape)
            )
            memory |= {"endowment": 1, "step": 1 / (rules.steps or 1e9), "rng": view.rng}
            memory |= {"players": rules.players, "multiplier": rules.multiplier}
            memory |= call(_start, memory)
        else:
            seen = {"contribution": view.own, "others": view.others_mean}
            memory |= call(UPDATES[self.name], memory | seen)
        return call(giving.draw, memory | call(_intend, memory))
