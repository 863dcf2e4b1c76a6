"""Damped Fisher scoring inside a box, for many searches at once.

Each step goes to the minimum of a quadratic that has the objective's gradient, and the Fisher
information as its curvature. That is Newton's method with no second derivatives. Three things make
it safe and quick:

- Damping adds curvature, and so shortens the steps, for as long as they gain less than the
  quadratic predicts. This is the method of Levenberg and Marquardt.
- Information is the curvature to expect if the model were true. Near its end, a search learns
  the difference from its own steps, as in Dennis, Gay & Welsch (1981), ACM Trans Math Softw 7:348.
- A parameter whose gradient presses it against a bound is held there while the others move. This
  is an active-set method.

SciPy's optimisers take one problem at a time. Here one call of the model serves every search.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from helpers.inference.core.responses import Terms

MAX_STEPS = 400  # over twice the longest search in the simulations below
# In log-likelihood. A gain of 1e-7 is a move of 0.0005 standard errors.
TOLERANCE = 1e-7  # a search ends when its next step's predicted gain is under this
# These five set only the speed. For 1,080 simulated people with few trials, over six models,
# halving or doubling any of them moved no NLL by 0.01, and the work by a quarter at most.
NEAR_THE_END = 0.3  # once steps gain less than this, they are short enough to measure curvature
HOPELESS = 10.0  # a search is pruned if it would trail by this, after ten times its predicted gain
SHARP = 1.0  # above this curvature in every direction, each standard error is less than `scale`
HEAVY = 10.0  # more damping than this can hide a gentle slope along a ridge
NEARBY = 0.25  # of `scale`: two searches that aim further apart than this have not merged


class Minimum(NamedTuple):
    """Where each search ended."""

    x: np.ndarray
    value: np.ndarray
    information: np.ndarray
    converged: np.ndarray


def minimise(
    derivatives: Callable[[np.ndarray, np.ndarray], Terms],
    x: np.ndarray,
    rows: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    scale: np.ndarray,
    tolerance: float = TOLERANCE,
    prune: bool = False,
) -> Minimum:
    """Search from each row of `x`. Equal `low` and `high` hold a parameter still.

    `derivatives(x, rows)` gives value, gradient and information, where `rows` says whose problem
    each search is. `scale` is a large step in each parameter. With `prune`, only each person's best
    end is wanted, so searches that cannot win stop early. No person's searches affect another's.
    """
    searches = _Searches(derivatives, x, rows, low, high, scale)
    # Damping shrinks the predicted gain on a plateau, so a looser tolerance must begin with less.
    searches.damping *= TOLERANCE / tolerance
    converged = np.zeros(len(x), dtype=bool)
    live = np.flatnonzero(np.isfinite(searches.value))
    for _ in range(MAX_STEPS):
        step, expected_gain = searches.plan(live)
        if (ended := expected_gain <= tolerance).any():
            ended[ended] = ~searches.overdamped(live[ended])
        converged[live[ended]] = True
        if prune:
            ended |= searches.cannot_win(live, expected_gain)
        live, step = live[~ended], step[~ended]
        if not live.size:
            break
        searches.attempt(live, step)
    return Minimum(searches.x, searches.value, searches.information, converged)


def best_of_each(value: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """By a person's number in `rows`, the first of their searches to have the lowest value."""
    lowest, best = np.full(rows.max() + 1, np.inf), np.full(rows.max() + 1, len(rows))
    np.minimum.at(lowest, rows, value)
    winners = np.flatnonzero(value == lowest[rows])
    np.minimum.at(best, rows[winners], winners)
    return best


class _Searches:
    """Where each search stands. Methods act on those that are `live`.

    Gradients, steps and curvatures are measured in units of `scale`, so that parameters compare.
    """

    def __init__(
        self,
        derivatives: Callable[[np.ndarray, np.ndarray], Terms],
        x: np.ndarray,
        rows: np.ndarray,
        low: np.ndarray,
        high: np.ndarray,
        scale: np.ndarray,
    ) -> None:
        self.derivatives, self.rows = derivatives, rows
        self.low, self.high, self.scale, self.area = low, high, scale, np.outer(scale, scale)
        self.x = x.clip(low, high)
        self.target = self.x.copy()  # where the next step would lead
        self.value, gradient, self.information = derivatives(self.x, rows)
        self.gradient, self.curvature = gradient * scale, self.information * self.area
        self.damping, self.identity = np.ones(len(x)), np.eye(len(scale))
        self.gaining = np.zeros(len(x), dtype=bool)

    def plan(self, live: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The next step, and the gain that the quadratic predicts for it."""
        x, low, high = self.x[live], self.low[live], self.high[live]
        damped = self.curvature[live] + self.damping[live, None, None] * self.identity
        down, up = (low - x) / self.scale, (high - x) / self.scale
        step, expected_gain = _newton_step(damped, self.gradient[live], down, up)
        step /= np.abs(step).max(axis=1, keepdims=True, initial=1)  # no further than `scale`
        # Rounding must not leave a parameter a hair short of its bound.
        self.target[live] = np.where(
            step <= down, low, np.where(step >= up, high, x + step * self.scale)
        )
        return step, expected_gain

    def overdamped(self, live: np.ndarray) -> np.ndarray:
        """Which searches predict little gain only because their damping has yet to come down."""
        heavy = self.gaining[live] & (self.damping[live] > HEAVY)
        heavy[heavy] = ~curves_more(self.curvature[live[heavy]], SHARP)
        return heavy

    def cannot_win(self, live: np.ndarray, expected_gain: np.ndarray) -> np.ndarray:
        """Which searches are bound for the same peak as their person's best, or a far worse one."""
        leader = best_of_each(self.value, self.rows)[self.rows[live]]
        gap = self.target[live] - self.target[leader]
        standard_errors = np.vecdot(gap, np.matvec(self.information[leader], gap))  # squared
        # Two searches have merged if they aim within a standard error of each other. On a plateau
        # that can be far, so they must also be near, and the leader's peak must be sharp.
        merged = standard_errors + np.vecdot(gap, gap / self.scale**2) / NEARBY**2 < 1
        merged[merged] = curves_more(self.curvature[leader[merged]], SHARP)
        # A prediction means little unless recent ones came true, which lowers the damping.
        behind = self.value[live] - 10 * expected_gain - self.value[leader]
        lost = (behind > HOPELESS) & (self.damping[live] < 1)
        return (merged | lost) & (leader != live)

    def attempt(self, live: np.ndarray, step: np.ndarray) -> None:
        """Try the planned steps, and keep those that gain."""
        value, gradient, information = self.derivatives(self.target[live], self.rows[live])
        gain = self.value[live] - value
        bend = np.vecdot(step, np.matvec(self.curvature[live], step))
        predicted = -np.vecdot(step, self.gradient[live]) - bend / 2
        # The gain ratio sets the damping: less if the quadratic predicted well, and more if not.
        factor = np.where(gain > 0.6 * predicted, 1 / 5, np.where(gain < 0.25 * predicted, 2, 1))
        # Damping far below the curvature does nothing, so a failed step jumps to its level.
        after_failure = np.maximum(5 * self.damping[live], bend / (np.vecdot(step, step) + 1e-300))
        better = gain > 0
        damping = np.where(better, factor * self.damping[live], after_failure)
        self.damping[live], self.gaining[live] = np.maximum(damping, 1e-9), better

        moved, gradient = live[better], gradient[better] * self.scale
        curvature = information[better] * self.area
        if (near := gain[better] < NEAR_THE_END).any():
            who = moved[near]
            learnt = self.curvature[who] - self.information[who] * self.area
            change = gradient[near] - self.gradient[who]
            curvature[near] = _corrected(curvature[near], learnt, step[better][near], change)
        self.x[moved], self.value[moved] = self.target[moved], value[better]
        self.gradient[moved], self.information[moved] = gradient, information[better]
        self.curvature[moved] = curvature


def _newton_step(
    curvature: np.ndarray, gradient: np.ndarray, down: np.ndarray, up: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The step to the quadratic's minimum, kept between `down` and `up`, and the gain there."""
    held = ((down >= 0) & (gradient >= 0)) | ((up <= 0) & (gradient <= 0))
    step = _solve(curvature, gradient, held)
    expected_gain = -np.vecdot(gradient, step) / 2
    # Where the step leaves the box, stop those parameters at the bound and solve for the others.
    outside = (step < down) | (step > up)
    hit = outside.any(axis=1)
    to_bound = np.where(outside[hit], step[hit].clip(down[hit], up[hit]), 0)
    slope = gradient[hit] + np.matvec(curvature[hit], to_bound)
    step[hit] = to_bound + _solve(curvature[hit], slope, held[hit] | outside[hit])
    return step.clip(down, up), expected_gain


def _solve(curvature: np.ndarray, gradient: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Newton's equations. A held parameter's row and column are the identity's, so it stays."""
    identity = np.eye(gradient.shape[1])
    # The slightly heavier diagonal keeps an exactly redundant pair of parameters solvable.
    solvable = curvature * (1 + 1e-12 * identity)
    matrix = np.where(held[:, :, None] | held[:, None, :], identity, solvable)
    return np.linalg.solve(matrix, np.where(held, 0, -gradient)[..., None])[..., 0]


def _corrected(
    information: np.ndarray, learnt: np.ndarray, step: np.ndarray, change: np.ndarray
) -> np.ndarray:
    """The BFGS update of the information plus what earlier steps `learnt`.

    It makes the curvature agree with the `change` of gradient over the last `step`. Without it, a
    search zigzags or crawls wherever the model is wrong.
    """
    # Earlier corrections are dropped on a plateau, where they soon go stale, and if they would
    # flatten the quadratic or make it indefinite.
    kept = np.count_nonzero(learnt, axis=(1, 2)) > 0
    kept[kept] = curves_more(information[kept], SHARP)
    kept[kept] = curves_more(0.98 * information[kept] + learnt[kept], 0)
    curvature = information + learnt * kept[:, None, None]
    expected_change = np.matvec(curvature, step)
    expected, real = np.vecdot(step, expected_change), np.vecdot(step, change)
    # BFGS stays positive definite only if the objective really curved upwards along the step.
    usable = (real > 0.02 * expected) & (expected > 1e-14)
    with np.errstate(all="ignore"):
        curvature += _outer(change) / real[:, None, None]
        curvature -= _outer(expected_change) / expected[:, None, None]
    return np.where(usable[:, None, None], curvature, information)


def _outer(vector: np.ndarray) -> np.ndarray:
    return vector[:, :, None] * vector[:, None, :]


def curves_more(curvature: np.ndarray, level: np.ndarray | float) -> np.ndarray:
    """Whether each quadratic curves by more than `level` in every direction."""
    return np.linalg.eigvalsh(curvature)[:, 0] > level
