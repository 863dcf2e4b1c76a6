"""Regression on plain numbers, in which the person is the unit and no one estimate decides.

- Whatever changes within people is estimated within them, as in a paired t-test. So it does not
  matter if those who drop out are unusual people.
- A residual pulls on the line only up to a limit (Huber's M-estimator).
- An estimate at a bound says only that the person lies beyond everyone who was measured. It pulls
  as such a person would on average, if residuals were normal. The more of them there are, the
  tighter the limit is on both sides, so that little rests on that assumption.
- Standard errors come from how much people's pulls differ, with the small-sample correction and
  degrees of freedom of Bell and McCaffrey (2002, Survey Methodology 28:169), applied term by term.
  They do not assume equal spread.

Where no residual reaches the limit, this is least squares. benchmarks/findings.py measures it
beside simpler treatments of the bounds.

Rows run along the last axis of `y`. Any axes before it are separate studies, all fitted at once.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr, ndtri

METHODS = ("robust", "means")
# The share of normal residuals that is cut short on each side: 2.5 SD out, or at most 0.84.
LEAST_CUT, MOST_CUT = 0.006, 0.2
NO_LIMIT = 1e6
MOST_BEYOND = 0.45  # with more than this share at a bound, the rest do not show the spread
BETWEEN = 1e-4  # the weight of comparisons between people, beside those within one
ROUNDS, SCALE_ROUNDS = 200, 8
TINY = 1e-9


class Line(NamedTuple):
    """Each term's `estimate`, `se` and `df`: NaN if the rows cannot show them.

    `understated` says that too many were at a bound to allow for how far beyond it they lie.
    """

    estimate: np.ndarray
    se: np.ndarray
    df: np.ndarray
    understated: np.ndarray


def beyond(values: np.ndarray, measured: np.ndarray) -> np.ndarray:
    """-1 or 1 for a value that is not `measured`, and lies below or above all that are. Else 0."""
    low, high = _ends(values, measured)
    return (values > high).astype(int) - (values < low)


def pulled_in(values: np.ndarray, side: np.ndarray) -> np.ndarray:
    """Those beyond the rest, moved to the last of the rest, wherever their search stopped."""
    return values.clip(*_ends(values, side == 0))


def _ends(values: np.ndarray, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    among = among & np.isfinite(values)
    low = np.where(among, values, np.inf).min(axis=-1, keepdims=True, initial=np.inf)
    high = np.where(among, values, -np.inf).max(axis=-1, keepdims=True, initial=-np.inf)
    return np.minimum(low, high), np.maximum(low, high)  # with nobody, from -inf to inf


def fit_line(
    y: np.ndarray, x: np.ndarray, person: np.ndarray, side: np.ndarray | None = None
) -> Line:
    """Regress `y` on the columns of `x`, where `person` says whose each row is.

    `side` is from `beyond`. Without it, this is plain least squares.
    """
    order = np.argsort(person, kind="stable")
    people = _People(person[order])
    units = np.abs(x).max(axis=-2, keepdims=True).clip(TINY)  # so that rounding treats all alike
    y, x = y[..., order], x[..., order, :] / units
    weights = people.weights(x)
    if side is None:
        estimate, understated = np.matvec(weights, y), np.zeros(y.shape[:-1], dtype=bool)
        pulls, influence = y - np.matvec(x, estimate), weights
    else:
        side = side[..., order]
        y, understated = pulled_in(y, side), _too_many_beyond(x, side)
        side = np.where(understated[..., None], 0, side)
        estimate, pulls, give = _robust_fit(y, x, weights, side, people.count)
        influence = np.linalg.pinv((weights * give[..., None, :]) @ x, TINY) @ weights

    errors = [_error(row, weights, x, pulls, people) for row in np.moveaxis(influence, -2, 0)]
    se, df = (np.stack(np.broadcast_arrays(*part), axis=-1) for part in zip(*errors, strict=True))
    known = np.diagonal(weights @ x, axis1=-2, axis2=-1) > 1 - 1e-6
    # With no spread at all there is no test: the ratio would be of two rounding errors.
    testable = known & (se > TINY * np.abs(y).max(axis=-1, keepdims=True))
    return Line(
        np.where(known, estimate / units[..., 0, :], np.nan),
        np.where(testable, se / units[..., 0, :], np.nan),
        np.where(testable, df, np.nan),
        understated,
    )


class _People:
    """Rows that are sorted by person."""

    def __init__(self, person: np.ndarray) -> None:
        _, self.first, self.owner = np.unique(person, return_index=True, return_inverse=True)
        self.count = len(self.first)

    def total(self, columns: np.ndarray) -> np.ndarray:
        return np.add.reduceat(columns, self.first, axis=-2)

    def weights(self, x: np.ndarray) -> np.ndarray:
        """The matrix that turns `y` into least-squares estimates, within people where it can."""
        rows = np.bincount(self.owner)[self.owner, None]

        def split(columns: np.ndarray) -> np.ndarray:
            means = self.total(columns)[..., self.owner, :] / rows
            return columns - means + BETWEEN * means / np.sqrt(rows)

        return split(np.linalg.pinv(split(x), TINY * BETWEEN).mT).mT


def _too_many_beyond(x: np.ndarray, side: np.ndarray) -> np.ndarray:
    """If a whole group is at a bound, nothing says how far out it lies."""
    rest = np.linalg.matrix_rank(x * (side == 0)[..., None])
    return (rest < np.linalg.matrix_rank(x)) | ((side != 0).mean(axis=-1) > MOST_BEYOND)


def _robust_fit(
    y: np.ndarray, x: np.ndarray, weights: np.ndarray, side: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The estimates, each row's pull, and how much that pull gives way as the line moves."""
    # Twice the share on the fuller side, since they may all be in one group or session.
    share = 2 * np.maximum((side < 0).mean(axis=-1), (side > 0).mean(axis=-1))[..., None]
    limit = -ndtri(share.clip(LEAST_CUT, MOST_CUT))
    pull, whole_pull = _puller(side, limit), _puller(side, np.full_like(limit, NO_LIMIT))
    # Fitting leaves a residual near 0 for each term, so look that much further up than the median.
    middle = min(0.5 + 0.5 * (x.shape[-1] - 1) / x.shape[-2], 1)
    estimate = np.matvec(weights, y)
    scale = least = y.std(axis=-1, keepdims=True).clip(TINY)
    for round_ in range(ROUNDS):
        residuals = y - np.matvec(x, estimate)
        if round_ < SCALE_ROUNDS:
            sizes = np.abs(whole_pull(residuals / scale)) * scale
            scale = np.quantile(sizes, middle, axis=-1, keepdims=True) / ndtri(0.75)
            scale = np.maximum(scale, least / 20)  # where most values are equal
        step = np.matvec(weights, scale * pull(residuals / scale))
        estimate = estimate + step
        if round_ >= SCALE_ROUNDS and (np.abs(step) < 1e-6 * scale).all():
            break
    z = (y - np.matvec(x, estimate)) / scale
    # Over a stretch as wide as the line is uncertain: with few people, the slope at a point jumps.
    reach = 2 * limit / np.sqrt(count)
    give = (pull(z + reach) - pull(z - reach)) / (2 * reach)
    # In clean data that would still widen the interval of a t-test, for limits that nobody met.
    untouched = ((np.abs(z) < limit) & (side == 0)).all(axis=-1, keepdims=True)
    return estimate, scale * pull(z), np.where(untouched, 1, give.clip(1e-3))


def _puller(side: np.ndarray, limits: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From residuals in SDs to their pulls."""
    out = side != 0
    sign, limit = side[out], np.broadcast_to(limits, side.shape)[out]

    def density(z: np.ndarray) -> np.ndarray:
        return np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)

    def pull(z: np.ndarray) -> np.ndarray:
        pulls = z.clip(-limits, limits)
        # The mean of a normal residual, cut at the limit, given that it lies beyond `edge`.
        edge = sign * pulls[out]
        near = edge.clip(max=6)  # further out, it lies at the edge itself
        mean = (density(near) - density(limit) + limit * ndtr(-limit)) / ndtr(-near)
        pulls[out] = sign * np.maximum(mean, edge)
        return pulls

    return pull


def _error(
    influence: np.ndarray, weights: np.ndarray, x: np.ndarray, pulls: np.ndarray, people: _People
) -> tuple[np.ndarray, np.ndarray]:
    """One term's standard error and degrees of freedom, from each row's `influence` on it."""
    influence = influence[..., None]
    size = people.total(influence**2)[..., 0]
    reads, moves = people.total(influence * x), people.total(influence * weights.mT)
    # The line is drawn towards each person, which hides this share of their error.
    matters = size > TINY * size.sum(axis=-1, keepdims=True)
    hidden = np.where(matters, (reads * moves).sum(axis=-1) / size.clip(1e-300), 0)
    alone = (hidden > 1 - 1e-6).any(axis=-1)  # as in a group of one
    shown = (1 - hidden).clip(1e-6)
    variance = (people.total(influence * pulls[..., None])[..., 0] ** 2 / shown).sum(axis=-1)
    # That sum of squares varies as a chi-squared would with these degrees of freedom.
    overlap = (reads / shown[..., None]).mT @ moves
    between_people = (overlap * overlap.mT).sum(axis=(-2, -1))
    between_people -= ((size * hidden / shown) ** 2).sum(axis=-1)
    df = size.sum(axis=-1) ** 2 / ((size**2).sum(axis=-1) + between_people.clip(0)).clip(1e-300)
    return np.where(alone, np.nan, np.sqrt(variance)), df
