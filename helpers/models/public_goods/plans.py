"""The planner's lower level: what to give if I mean to cooperate, and if I mean to compete."""

import numpy as np
from scipy.special import softmax

from .rules import payoff

TOLERANCE = 1e-10


def amounts(steps: int) -> np.ndarray:
    """The possible contributions, which are also the states of the competitive plan."""
    return np.arange(steps + 1) / steps


def cooperative_plan(players: int, multiplier: float, steps: int, precision: float) -> np.ndarray:
    """One player's marginal of the group agent's softmax policy over everyone's contributions.

    The sum of payoffs has one term for each player's contribution, so the joint policy is a
    product, and its table of (steps + 1) ** players entries is never needed.
    """
    own = amounts(steps)
    to_others = (players - 1) * payoff(0, own, players, multiplier)
    return softmax(precision * (payoff(own, 0, players, multiplier) + to_others))


def competitive_plan(
    players: int,
    multiplier: float,
    steps: int,
    precision: float,
    level: int,
    discount: float,
    imitators: float,
) -> np.ndarray:
    """The softmax policy of a selfish level-k player, shaped (others' last mean, own contribution).

    The player expects the others to give their last mean once more, and then to react to the
    round. At level 0 they are taken not to react. At level k they react as level k − 1 would,
    but for a share of `imitators`, who copy the mean that they saw.
    """
    grid = amounts(steps)
    state, own = np.meshgrid(grid, grid, indexing="ij")
    reward = payoff(own, (players - 1) * state, players, multiplier)
    seen_by_another = ((players - 2) * state + own) / (players - 1)
    following = state
    for _ in range(level + 1):
        policy = softmax(precision * _action_values(reward, following, grid, discount), axis=1)
        reaction = (1 - imitators) * (policy @ grid) + imitators * grid
        following = np.interp(seen_by_another, grid, reaction)
    return policy


def _action_values(
    reward: np.ndarray, following: np.ndarray, grid: np.ndarray, discount: float
) -> np.ndarray:
    """Value iteration. A following state that is off the grid gets an interpolated value."""
    value = np.zeros(len(grid))
    while True:
        action_values = reward + discount * np.interp(following, grid, value)
        previous, value = value, action_values.max(axis=1)
        # A change that all states share alters no choice.
        if np.ptp(value - previous) <= TOLERANCE * (1 + np.abs(value).max()):
            return action_values
