"""A likelihood and its derivatives, traced from the model's own code and compiled."""

import numpy as np

from helpers.inference.compiler.derivatives import derivatives
from helpers.inference.compiler.loop import Loop
from helpers.inference.compiler.tracing import Symbols, applied, guards, symbols
from helpers.inference.core.calling import SCORED, Arrays, gathered
from helpers.inference.core.model import Model
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.responses import Terms
from helpers.inference.core.values import Values

MOST_STEPS = 20_000  # for one trial. A longer loop takes many seconds to compile, and gains little.


class Compiled:
    """For one batch's `data`. Points and `rows` are as in `Objective`.

    Where the model's code branches, this follows it at `example`, which is a point for each person.
    At points that would take another branch, the value is NaN. A rule may do anything at all, so
    making this may raise any error.
    """

    @np.errstate(all="ignore")
    def __init__(
        self,
        model: Model,
        data: Arrays,
        free: tuple[Parameter, ...],
        fixed: Values,
        example: np.ndarray,
    ) -> None:
        columns: Arrays = {name: symbols(array) for name, array in data.items()}
        point = {parameter: symbols(example[:, [j]]) for j, parameter in enumerate(free)}
        held = {name: symbols(value) for name, value in fixed.items()}
        inputs = gathered(columns, held | {p.name: p.to_natural(x[None]) for p, x in point.items()})
        with guards() as unexpected:
            prediction = model.prediction(inputs)[0].view(Symbols)
            score, slope, curvature = model.response.terms(prediction, inputs)
        # As in `objective._derivatives`, but each trial bears a share of the penalty.
        terms, share = model.penalty_terms(inputs).ravel(), 1 / data[SCORED].shape[1]
        value = sum((share * term**2 for term in terms), -score.item())
        slope = np.array([*slope.flat, *(-2 * share * term for term in terms)])
        curvature = np.array([*curvature.flat, *[2 * share] * len(terms)])
        for condition in unexpected:
            value = applied(np.where, condition, np.nan, value)

        steady = [x.item() for x in (*point.values(), *held.values())]
        outputs = [*prediction.flat, *terms]
        change = np.array([derivatives(outputs, x) for x in steady[: len(free)]], object)
        information = (change * curvature) @ change.T
        self._lower = np.tril_indices(len(free))
        self._loop = Loop([value, *(-change @ slope), *information[self._lower]], steady)
        if self._loop.length > MOST_STEPS:
            raise OverflowError("This is too long to compile.")
        self._fixed = np.empty((len(example), len(fixed)))
        for k, values in enumerate(fixed.values()):
            self._fixed[:, k, None] = values

    def _sums(self, x: np.ndarray, rows: np.ndarray, count: int) -> np.ndarray:
        return self._loop(np.vstack([x.T, self._fixed[rows].T]), rows, count).T

    def value(self, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The negative log-likelihood at points shaped (sets, rows, parameters)."""
        sums = self._sums(x.swapaxes(0, 1).reshape(-1, x.shape[-1]), rows.repeat(len(x)), 1)
        return sums.reshape(len(rows), len(x)).T

    def gradient(self, x: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Its gradient, at one point a row."""
        return self._sums(x, rows, 1 + x.shape[1])[:, 1:]

    def derivatives(self, x: np.ndarray, rows: np.ndarray) -> Terms:
        """Those two, and the Fisher information."""
        (count, size), (i, j) = x.shape, self._lower
        sums, information = self._sums(x, rows, 1 + size + len(i)), np.empty((count, size, size))
        information[:, i, j] = information[:, j, i] = sums[:, 1 + size :]
        return sums[:, 0], sums[:, 1 : 1 + size], information
