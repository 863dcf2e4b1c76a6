"""What a posterior assumes before it sees any response: see it, set it, and simulate from it."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference.core.model import Model
from helpers.inference.core.simulation import Seed
from helpers.inference.core.study import Study
from helpers.inference.core.summary import Summarised, Summary
from helpers.inference.core.values import Params, Values
from helpers.inference.population.covariates import covariates
from helpers.inference.search.problem import Problem
from helpers.tables.formula import INTERCEPT, Formula, columns_in

from .hyperprior import LKJ, Hyperprior
from .likelihood import Likelihood

Settings: TypeAlias = Mapping[str, Mapping[str, Any]]

MIDDLE_HALF = 1.349  # the width of a Gaussian's middle half, in SDs
WIDEST_LOGIT = 1.7  # about flat from 0 to 1. Any wider, and a prior piles up at both ends.
LOGIT_END = 3.0  # stands in for a typical range that runs to exactly 0 or 1


def priors(
    model: Model,
    trials: pd.DataFrame,
    *,
    between: str = "~ 1",
    people: pd.DataFrame | None = None,
    priors: Settings | None = None,
    correlated: bool = True,
    fixed: Params | None = None,
    free: str | Sequence[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
) -> "Priors":
    """The priors that `posterior` would use with the same arguments. Nothing is sampled."""
    problem = Problem(Study(model, trials), fixed, free, bounds)
    return Priors(problem, problem.usable, between, people, priors, correlated)


class Priors(Summarised):
    """The priors of a hierarchical model. Pass it to `predictive_check` to see what they imply.

    By default the group's mean has even odds of lying in a parameter's typical range, taken in the
    units of the data. Its SD, and any difference between groups, have a scale of half that range.

    Attributes:
        table: A row for each `parameter` and `term`: the `distribution`, with its `centre` and
            `width` on the link `scale`. The term `mean` is the mean at the average of any
            covariates, and `sd` is the SD between people.
    """

    def __init__(
        self,
        problem: Problem,
        usable: np.ndarray,
        between: str,
        people: pd.DataFrame | None,
        settings: Settings | None,
        correlated: bool,
    ) -> None:
        if not problem.free:
            raise InputError("Every parameter is fixed, so there is no posterior. Free one.")
        self.problem, self.model, self.between = problem, problem.model, between
        self.people = people
        self.terms, design, self.notes = _design(problem.study, usable, between, people)
        self.included = np.flatnonzero(np.isfinite(design).all(axis=1))  # who is modelled
        self.likelihood = Likelihood(problem, self.included)
        design = design[self.included]
        self.term_means = design.mean(axis=0)
        centre, width, spread = _defaults(self.likelihood, design)
        self._apply(settings or {}, centre, width, spread)
        design[:, 1:] -= self.term_means[1:]
        self.hyperprior = Hyperprior(design, centre, width, spread, correlated)
        self.table = self._table()
        self.notes += [
            f"The unit of {name} depends on another parameter. So that the units of the data "
            f"cannot matter, people's {name} is compared as if that parameter were the same for "
            "all. This applies to its priors, effects, SD and correlations."
            for name in self.likelihood.units.names
        ]

    def _apply(
        self, settings: Settings, centre: np.ndarray, width: np.ndarray, spread: np.ndarray
    ) -> None:
        """Write the user's settings over the defaults."""
        names, terms = [p.name for p in self.problem.free], ["mean", *self.terms[1:]]
        example = f'{{"{names[0]}": {{"mean": (0, 1.5), "sd": 1}}}}'
        nested = isinstance(settings, Mapping) and all(
            isinstance(own, Mapping) for own in settings.values()
        )
        if not nested:
            raise InputError(f"Give priors by parameter and term, as in {example}.")
        for name, own in settings.items():
            if self.model.parameter(name).name not in names:
                raise InputError(f"{name} is fixed, so a prior would do nothing. Free it first.")
            j = names.index(name)
            for term, given in own.items():
                if term == "sd":
                    (spread[j],) = _numbers(given, 1, f"the sd of {name} takes one number")
                elif term in terms:
                    k, what = terms.index(term), f"the {term} of {name} takes a centre and a width"
                    centre[k, j], width[k, j] = _numbers(given, 2, what)
                else:
                    known = ", ".join([*terms, "sd"])
                    raise InputError(f"{name} has no prior for {term!r}. It has {known}.")

    def _table(self) -> pd.DataFrame:
        prior, rows = self.hyperprior, []
        for j, parameter in enumerate(self.problem.free):
            name, scale = parameter.name, parameter.link_scale.name
            for k, term in enumerate(["mean", *self.terms[1:]]):
                rows.append((name, term, scale, "normal", prior.centre[k, j], prior.width[k, j]))
            rows.append((name, "sd", scale, "half-normal", 0.0, prior.spread[j]))
        columns = ["parameter", "term", "scale", "distribution", "centre", "width"]
        return pd.DataFrame(rows, columns=columns)

    @property
    def correlations(self) -> str:
        """Their prior, in a sentence."""
        if not self.hyperprior.pairs[0].size:
            return "Parameters are taken to be uncorrelated over people."
        return f"Correlations have an LKJ({LKJ:g}) prior, which leans gently towards 0."

    def as_values(self, natural: np.ndarray) -> Values:
        """Every parameter of everyone in the study, from the free ones of those `included`."""
        table = np.full((len(self.problem.study.people), natural.shape[-1]), np.nan)
        table[self.included] = natural
        return self.problem.fixed | {p.name: table[:, j] for j, p in enumerate(self.problem.free)}

    def draw_values(self, rng: np.random.Generator) -> Values:
        """Everyone's parameters, from one population that is drawn from the priors."""
        population = self.hyperprior.draw(rng)
        noise = rng.standard_normal(population.means.shape)
        theta = population.means + noise @ np.linalg.cholesky(population.covariance).T
        return self.as_values(self.likelihood.values(theta))

    @property
    def values(self) -> Values:
        """Everyone at the centre of the priors."""
        theta = self.hyperprior.design @ self.hyperprior.centre
        return self.as_values(self.likelihood.values(theta))

    def draw_people(self, seed: Seed = None) -> pd.DataFrame:
        """One study that the priors think possible: a row a person, ready for `simulate`."""
        values = self.draw_values(np.random.default_rng(seed))
        return self.problem.study.people.assign(**values).iloc[self.included].reset_index(drop=True)

    def _summary(self) -> Summary:
        table = self.table.set_index(["parameter", "term"])
        return {f"Priors for {self.model.name}": table}, [self.correlations, *self.notes]


def _design(
    study: Study, usable: np.ndarray, between: str, people: pd.DataFrame | None
) -> tuple[list[str], np.ndarray, list[str]]:
    """The terms, their values with NaN for anyone who is left out, and notes."""
    if usable.sum() < 2:
        raise InputError(
            "A posterior is of a group, and needs two or more people who can be fitted. Check the "
            "participant column. For one person, use fit and its intervals."
        )
    if between == "~ 1" and people is None:  # the usual case need not wait for formulaic to load
        return [INTERCEPT], np.where(usable, 1.0, np.nan)[:, None], []
    if not (columns := columns_in(between)) and people is not None:
        raise InputError('Say which columns of people to use, as in between="~ group + age".')
    table, notes = covariates(study, columns, people)
    formula = Formula(between, table[usable])
    if formula.terms[0] != INTERCEPT:
        raise InputError(f"{between!r} needs its intercept. Leave out the 0 or the − 1.")
    if taken := {"mean", "sd"}.intersection(formula.terms):
        raise InputError(
            f"The results have a term {taken.pop()!r} of their own. Rename your column."
        )
    design = np.full((len(table), len(formula.terms)), np.nan)
    design[usable] = formula.matrix(table[usable])
    known = design[np.isfinite(design).all(axis=1)]
    if len(known) <= len(formula.terms):
        raise InputError(
            f"{between!r} has {len(formula.terms)} terms, and only {len(known)} people have values "
            "for them. Use fewer terms."
        )
    known = known / np.abs(known).max(axis=0).clip(1e-300)
    for k, term in enumerate(formula.terms):
        if np.linalg.matrix_rank(known[:, : k + 1]) <= k:
            raise InputError(
                f"The term {term!r} in {between!r} follows from those before it, so its effect "
                "cannot be told apart from theirs. Leave it out."
            )
    return formula.terms, design, notes


def _defaults(likelihood: Likelihood, design: np.ndarray) -> tuple[np.ndarray, ...]:
    """The centre and width of each effect's prior, and the scale of each SD's."""
    low, high = ends = likelihood.typical
    low = np.where(np.isfinite(low), low, np.minimum(high, 0) - LOGIT_END)
    high = np.where(np.isfinite(high), high, np.maximum(ends[0], 0) + LOGIT_END)
    widest = [WIDEST_LOGIT if p.link_scale.name == "logit" else np.inf for p in likelihood.free]
    spread = np.minimum((high - low) / 2, widest)
    # An effect is judged from one level to the other, or over two SDs, so its unit cannot matter.
    steps = [np.ptp(x) if len(np.unique(x)) == 2 else 2 * x.std() for x in design.T[1:]]
    width = np.array([np.minimum((high - low) / MIDDLE_HALF, widest), *(spread / s for s in steps)])
    centre = np.zeros_like(width)
    centre[0] = (low + high) / 2
    return centre, width, spread


def _numbers(given: Any, count: int, what: str) -> np.ndarray:
    """A prior's numbers, of which the last is its width."""
    try:
        numbers = np.array(given, dtype=float, ndmin=1)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.shape != (count,) or not (np.abs(numbers) < 1e12).all() or numbers[-1] < 1e-12:
        raise InputError(f"The prior for {what} above 0, on the link scale. This is {given!r}.")
    return numbers
