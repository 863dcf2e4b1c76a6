"""Players who never change, and the aspiration learner (Ezaki et al. 2016)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from helpers.models.shared.arguments import check_number

from . import noise
from .rules import UNSEEN, cooperated
from .view import View


def cooperator(view: View) -> np.ndarray:
    """Gives between 0.8 and 1, drawn afresh each round."""
    return 0.8 + 0.2 * view.rng.random(view.shape)


def free_rider(view: View) -> np.ndarray:
    """Gives between 0 and 0.2, drawn afresh each round."""
    return 0.2 * view.rng.random(view.shape)


@dataclass(frozen=True)
class Fixed:
    """An agent who gives the same share of the endowment in every round."""

    contribution: float
    name: ClassVar[str] = "fixed"

    def __post_init__(self) -> None:
        check_number("A fixed contribution", self.contribution, 0, 1)

    def __call__(self, view: View) -> float:
        return self.contribution


def reinforce(
    p: Any, own: Any, payoff: Any, aspiration: float, sensitivity: float, threshold: float
) -> Any:
    """The aspiration rule: move p towards what satisfied, and away from what did not."""
    satisfaction = np.tanh(sensitivity * (payoff - aspiration))
    # The rule's four cases are one: p goes a share |s| of the way to either 1 or 0.
    target = cooperated(own, threshold) == (satisfaction >= 0)
    return p + np.abs(satisfaction) * (target - p)


def propensity(view: View, others_sum: Any) -> np.ndarray:
    """A learner's p: uniform at first, then reinforced as if the others gave `others_sum`."""
    rules, memory = view.rules, view.memory
    if view.round == 1:
        memory["p"] = view.rng.random(view.shape)
    else:
        reward = rules.payoff(view.own, others_sum)
        memory["p"] = reinforce(
            memory["p"], view.own, reward, rules.aspiration, rules.sensitivity, rules.threshold
        )
    return memory["p"]


def aspiration_learner(view: View) -> np.ndarray:
    """Gives about p, and moves p by whether the last payoff met its aspiration."""
    blind = view.round == 1 or view.rules.information == "none"
    others_sum = UNSEEN * (view.rules.players - 1) if blind else view.others_sum
    p = propensity(view, others_sum)
    return noise.contribution(p, view.rng.random(view.shape), view.rules.steps)
