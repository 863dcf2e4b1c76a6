"""A study together with what is to be estimated from it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real

import numpy as np

from helpers.errors import InputError
from helpers.inference.core.arguments import as_list
from helpers.inference.core.likelihood import per_trial
from helpers.inference.core.study import Study
from helpers.inference.core.values import (
    Params,
    Values,
    as_params,
    at_points,
    check_unshuffled,
    match_values,
)

from .objective import Objective, Prior

# Compiling takes a tenth of a second or two. It was found to pay for itself in one fit once
# trials × parameters × the model's cost passes this; or far sooner, if it steps through trials.
WORTH_COMPILING, WORTH_STEPPING = 500_000, 8_000
TOO_COSTLY = 100  # such a model's batches are so small that tracing each outlasts fitting it


class Problem:
    """Which parameters are `free`, the `fixed` values of the rest, and the user's `bounds`."""

    def __init__(
        self,
        study: Study,
        fixed: Params | None = None,
        free: str | Sequence[str] = (),
        bounds: Mapping[str, tuple[float, float]] | None = None,
    ) -> None:
        self.study, self.model = study, study.model
        given = match_values(self.model, fixed, study.people)
        check_unshuffled(fixed)
        is_a_fit = "nll" in getattr(as_params(fixed), "columns", ())
        if is_a_fit and any(p.fixed is None and p.name not in given for p in self.model.parameters):
            raise InputError(
                f"That is another model's fit, and it would fix {', '.join(given)}. Say which "
                f'parameters mean the same in both: fixed={{"{next(iter(given))}": table}}.'
            )
        freed = [self.model.parameter(name).name for name in as_list(free)]
        if both := [name for name in freed if name in given]:
            raise InputError(f"{both[0]} cannot be both free and fixed.")
        self.fixed = {
            parameter.name: parameter.fixed if parameter.in_fits is None else parameter.in_fits
            for parameter in self.model.parameters
            if parameter.fixed is not None and parameter.name not in freed
        }
        self.fixed |= {name: v for name, v in study.defaults.items() if name not in freed} | given
        self.free = tuple(p for p in self.model.parameters if p.name not in self.fixed)
        # Contaminants are looked for unless the user has a say in them, or has turned lapses off.
        contaminants = self.model.response.contaminants
        self.screens_contaminants = (
            bool(contaminants)
            and all(p in self.model.parameters for p in contaminants)
            and not {p.name for p in contaminants} & {*given, *freed}
            and bool(np.any(self.fixed.get("lapse", 1)))
        )
        self.bounds = dict(bounds or {})
        for name, pair in self.bounds.items():
            if np.shape(pair) != (2,) or not all(isinstance(end, Real) for end in pair):
                raise InputError(f"Both bounds of {name} must be numbers, as in (0.001, 10).")
            low, high = pair
            if low == 0 and self.model.parameter(name).log:  # as near to 0 as a log scale needs
                low = min(self.model.parameter(name).low, high / 1e4)
                self.bounds[name] = (low, high)
            replace(self.model.parameter(name), low=low, high=high)  # checks the pair
            self.model.parameter(name).check([low, high])
            if name in self.fixed:
                raise InputError(f"{name} is fixed, so bounds would do nothing. Free it first.")
        self.has_values = np.ones(len(study.people), dtype=bool)
        for value in self.fixed.values():
            self.has_values &= ~np.isnan(value)
        self.usable = self.has_values & (study.n_trials > 0)
        worth = WORTH_STEPPING if self.model.sequential else WORTH_COMPILING / self.model.cost
        self.long_job = len(study.row) * len(self.free) > worth and self.model.cost < TOO_COSTLY

    def values_at(self, x: np.ndarray) -> Values:
        """Every parameter, as one number or one a person, from points on the working scale."""
        return self.fixed | at_points(self.free, x)

    def nll_at(self, values: Values) -> np.ndarray:
        """Each person's negative log-likelihood, which is NaN if they lack a value."""
        study = self.study
        each = per_trial(study, values, self.model.response.log_likelihood)
        return -np.bincount(study.owner, np.where(study.missed, 0, each), len(study.people))

    def objectives(
        self, prior: Prior | None = None, scored: np.ndarray | None = None, long_job: bool = False
    ) -> list[Objective]:
        """One objective for each batch of the people who can be fitted.

        A `long_job` will ask far more of them than one fit does.
        """
        batches, long_job = self.study.batches(self.usable, scored), long_job or self.long_job
        alone = [
            Objective(self.model, batch, self.free, self.fixed, self.bounds, long_job=long_job)
            for batch in batches
        ]
        return [objective.under(prior) for objective in alone] if prior else alone
