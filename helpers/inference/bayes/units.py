"""Keeps a posterior the same in any currency, where one parameter sets the unit of another.

If γ is per unit of amount^α, then counting in cents multiplies each person's γ by 100^−α. That is
a different factor for each person, so the spread of log γ, its correlations and any difference
between groups would all depend on the currency. The population is therefore of the γ that each
person would need at one common α, to be as sensitive to the study's amounts as they are. A change
of currency moves that alike for everyone.
"""

from dataclasses import replace

import numpy as np

from helpers.inference.core.parameter import LOG
from helpers.inference.core.values import Values, at_points, take
from helpers.inference.search.objective import Objective


class UnitShift:
    """From the population's scale to each person's own link scale. For most models it is nothing.

    `row` is an ordinary person of `objective`, whose trials stand for the study's. `fixed` has a
    float, or one value for each of the `count` people. `names` are the parameters that shift.
    """

    def __init__(self, objective: Objective, row: int, fixed: Values, count: int) -> None:
        self.free, self.fixed = objective.free, fixed
        data = {name: array[row, None] for name, array in objective.batch.data.items()}
        self.ranges = replace(objective.ranges, data=data, fixed={})
        low = at_points(self.free, objective.typical[0, row])
        centre = at_points(self.free, objective.centre[row])
        common = {name: np.median(value) for name, value in fixed.items()} | centre
        self.common = self.ranges.factors(common)

        # A shift is needed only if it would come out differently in other units.
        numbers = [c.name for c in objective.model.columns if c.kind == "number" and c.name in data]
        doubled = replace(self.ranges, data=data | {name: 2 * data[name] for name in numbers})
        probe = take(fixed, np.arange(count)[:, None]) | low
        here, there = self.ranges.factors(probe), doubled.factors(probe)
        common_there = doubled.factors(common)
        self.names = [
            name
            for name in (p.name for p in self.free if p.link_scale is LOG)
            if not np.allclose(
                here[name] / self.common[name], there[name] / common_there[name], atol=0
            )
        ]

    def __call__(self, natural: np.ndarray, who: np.ndarray) -> np.ndarray:
        """What to add on the link scale, for values shaped (..., len(who), parameters)."""
        values = {p.name: natural[..., j, None] for j, p in enumerate(self.free)}
        factors = self.ranges.factors(take(self.fixed, who[:, None]) | values)
        shift = np.zeros_like(natural)
        for j, parameter in enumerate(self.free):
            if parameter.name in self.names:
                shift[..., j, None] = np.log(factors[parameter.name] / self.common[parameter.name])
        return shift
