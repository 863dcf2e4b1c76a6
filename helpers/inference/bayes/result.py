"""What `posterior` returns."""

import os
from functools import cached_property
from itertools import pairwise, product
from typing import Any

import numpy as np
import pandas as pd

from helpers.inference.core.calling import call
from helpers.inference.core.flags import Flag, tallies, written_out
from helpers.inference.core.summary import Summarised, Summary
from helpers.inference.core.values import Values, as_params
from helpers.inference.fitting import methods
from helpers.inference.fitting.result import FitResult
from helpers.inference.population.gaussian import Population
from helpers.inference.population.wording import in_words
from helpers.storage import archive
from helpers.tables.formula_text import columns_in
from helpers.tables.headers import find_header

from . import flags
from .diagnostics import ESS, RHAT
from .marginal import Integrals, Marginal
from .methods import hierarchy
from .priors import SD, SD_RATIO, WITH, Priors
from .sampler import Sample

ENDS = (0.025, 0.975)
STUCK = 1.1  # an R-hat that more rounds seldom cure
OFTEN = 0.2  # of draws at a bound, past which the group's mean is no longer the people's
MOST_SHOWN = 6  # correlations, which is all of those between four parameters


class Posterior(Summarised):
    """The group and everyone in it, each with a central 95% interval from `low` to `high`.

    Attributes:
        group: A row for each `parameter` and `term` of `within` and `between`: the posterior
            `mean`, `low`, `high`, `ess` and `rhat`, on the parameter's link `scale`.
        words: Each of those effects as a sentence, in the parameter's own units.
        sd: The same for each parameter's SD between people, once the terms are allowed for.
        sd_ratios: The same for how many times larger each group's SD is than the baseline's.
        correlations: The same for each `parameter` with each `other`.
        table: A row a person, in natural units: each parameter's posterior median, `<name>_low`
            and `<name>_high`, their lowest `ess` and highest `rhat`, `n_trials`, `n_missed`, and
            `flags`. These lean on each other, so test effects with `between`, never on this table.
        draws: The group's draws, by chain and draw. A column is a parameter and a term, as in
            `draws["kappa", "Intercept"]` or `draws["kappa", "sd"]`.
        converged: Whether R-hat is under 1.01 and ESS over 400 for every quantity.
        warning: If not, what went wrong and what to do. Otherwise it is empty.
        notes: Who was left out, priors that the data contradict, and bounds that people reach.
        advice: What to do about each flag in the table.
        priors: What was assumed.
        individual: Everyone fitted on their own, by maximum likelihood.
        chains, warm_up, rounds: How many chains ran, and their rounds in and after the warm-up.
        settings: What is needed to repeat the run.
    """

    def __init__(
        self, priors: Priors, sample: Sample, individual: FitResult, settings: dict[str, Any]
    ) -> None:
        self.priors, self.individual, self.problem = priors, individual, individual.problem
        self.model, self.trials, self.free = individual.model, individual.trials, individual.free
        chains, count, _ = sample.draws.shape
        self.chains, self.warm_up, self.rounds = chains, sample.warm_up, sample.rounds
        self.settings, self._diagnostics = settings, sample.diagnostics
        self.vectors = sample.vectors.reshape(chains * count, -1).astype(float)
        labels = priors.quantities
        shared = len(labels)
        self.draws = pd.DataFrame(
            sample.draws[..., :shared].reshape(-1, shared).astype(float),
            pd.MultiIndex.from_product([range(chains), range(count)], names=["chain", "draw"]),
            pd.MultiIndex.from_tuples(labels, names=["parameter", "term"]),
        )
        self._theta = sample.draws[..., shared:].reshape(chains, count, len(self.free), -1).mT
        self.rhat, self.ess = sample.diagnostics.rhat.max(), sample.diagnostics.ess.min()
        self.converged = bool(sample.diagnostics.passed.all())
        self.warning = "" if self.converged else self._warning(sample, labels)
        rhat, ess = sample.diagnostics
        self._make_tables(rhat[:shared], ess[:shared])
        self.raised = self._flags()
        self.advice = {flag.text: flag.advice for flag in self.raised}
        self.table = self._people_table(rhat[shared:], ess[shared:])
        self.conflicts = priors.conflicts(self._theta[0].astype(float))
        self.notes = [*self.conflicts, *priors.notes, *self._piled_up()]

    def _make_tables(self, rhat: np.ndarray, ess: np.ndarray) -> None:
        priors, (low, high) = self.priors, np.quantile(self.draws, ENDS, axis=0)
        table = self.draws.columns.to_frame(index=False)
        table = table.assign(mean=self.draws.mean().to_numpy(), low=low, high=high)
        table = table.assign(ess=ess.round(), rhat=rhat)
        size, terms = len(self.free), priors.design.terms
        scales = priors.table["scale"][priors.table["term"] == SD].to_numpy()
        others = [""] * (len(table) - size * (len(terms) + 1))  # ratios and correlations have none
        table["scale"] = [*scales.repeat(len(terms)), *scales, *others]
        if not self.converged:
            table["flags"] = flags.NOT_CONVERGED.text
        self._rows = table
        ends = np.cumsum([0, size * len(terms), size, size * len(priors.design.groups), len(table)])
        group, sd, ratios, pairs = (table[a:b].reset_index(drop=True) for a, b in pairwise(ends))
        self.group, self.sd = group, sd.drop(columns="term")
        ratios = ratios.drop(columns="scale")
        self.sd_ratios = ratios.assign(term=ratios["term"].str.removeprefix(SD_RATIO))
        pairs = pairs.assign(term=pairs["term"].str.removeprefix(WITH)).drop(columns="scale")
        self.correlations = pairs.rename(columns={"term": "other"})
        numbers = group[["mean", "low", "high"]].to_numpy()
        coefficients = dict(zip(product(self.free, terms), numbers, strict=True))
        self.words = in_words(self.model, coefficients)

    def populations(self) -> Population:
        """The group in every draw, in the sampler's coordinates. See `priors.report`."""
        return self.priors.hyperprior.from_vector(self.vectors)

    @cached_property
    def marginal(self) -> Marginal:
        """What gives each person's log-likelihood in any group, their own parameters unknown."""
        people = self._theta.reshape(len(self.draws), -1, len(self.free)).astype(float)
        return Marginal(self.priors.likelihood, self.priors.points_from(people))

    @cached_property
    def log_likelihoods(self) -> Integrals:
        """Those, in every draw of the group."""
        return self.marginal(self.populations())

    def _flags(self) -> dict[Flag, np.ndarray]:
        fitted = self.individual.table["nll"].notna().to_numpy()
        included = np.isin(np.arange(len(fitted)), self.priors.included)
        raised = {
            flags.NOT_CONVERGED: included & (not self.converged),
            flags.NO_COVARIATE: fitted & ~included,
        }
        for flag, applies in self.individual.raised.items():
            if not flag.about_search:
                raised[flags.carried_over(flag)] = applies
        return {flag: applies for flag, applies in raised.items() if applies.any()}

    def _people_table(self, rhat: np.ndarray, ess: np.ndarray) -> pd.DataFrame:
        priors, alone = self.priors, self.individual.table
        # Quantiles are the same on any scale, so only three numbers a person need converting.
        quantiles = np.quantile(self._theta, [0.5, *ENDS], axis=(0, 1)).astype(float)
        self.values, low, high = map(priors.as_values, priors.likelihood.to_natural(quantiles))
        table = self.problem.study.people.copy()
        for name in (parameter.name for parameter in self.model.parameters):
            table[name] = self.values[name]
            if name in self.free:
                table[f"{name}_low"], table[f"{name}_high"] = low[name], high[name]
        if self.model.derived:
            table = table.assign(**call(self.model.derived, self.values))
        by_parameter = (len(self.free), -1)
        table["ess"] = pd.Series(ess.reshape(by_parameter).min(axis=0).round(), priors.included)
        table["rhat"] = pd.Series(rhat.reshape(by_parameter).max(axis=0), priors.included)
        table[["n_trials", "n_missed"]] = alone[["n_trials", "n_missed"]]
        return table.assign(flags=written_out(self.raised, len(table)))

    def _warning(self, sample: Sample, labels: list[tuple[str, str]]) -> str:
        ids = self.problem.study.people["participant"].to_numpy()[self.priors.included]
        names = [f"the group's {name} ({term})" for name, term in labels]
        names += [f"{name} of participant {who}" for name in self.free for who in ids]
        found = sample.diagnostics
        worst = found.rhat.argmax() if self.rhat >= RHAT else found.ess.argmin()
        longer = 1000 * int(np.ceil(1.5 * found.shortfall * self.settings["limit"] / 1000))
        remedy = f"Run it again with a limit of {longer}."
        if self.rhat > STUCK and sample.rounds >= 1000:
            remedy = (
                "The chains are in different places: two answers may fit, or parameters may trade "
                "off. Look at the trace plot. Then fix a parameter, or rule one answer out with "
                "bounds or a prior."
            )
        return (
            f"Not converged: do not report these numbers. Sampling stopped at its limit of "
            f"{self.settings['limit']:,} rounds, with {(~found.passed).sum():,} of {len(names):,} "
            f"quantities short of R-hat under {RHAT} and ESS over {ESS}. The worst is "
            f"{names[worst]}, with R-hat {_cut(found.rhat[worst]):.3f} and ESS "
            f"{found.ess[worst]:,.0f}. {remedy}"
        )

    def _piled_up(self) -> list[str]:
        """A sentence for each parameter that is often at a bound."""
        low, high = self.priors.likelihood.edges
        shares = ((self._theta <= low) | (self._theta >= high)).mean(axis=(0, 1, 2))
        return [
            f"People's {name} is at a bound in {share:.0%} of the draws. The group's mean and SD "
            "are those of a Gaussian that runs beyond it, so describe people from the table."
            for name, share in zip(self.free, shares, strict=True)
            if share > OFTEN
        ]

    def person_draws(self) -> dict[str, np.ndarray]:
        """Each free parameter as (chains, draws, people) in natural units, for rows of `table`.

        Anyone who was left out has NaN.
        """
        shape = (*self._theta.shape[:2], len(self.table), len(self.free))
        natural = np.full(shape, np.nan, dtype=np.float32)
        for chain, theta in enumerate(self._theta):
            natural[chain][:, self.priors.included] = self.priors.likelihood.to_natural(theta)
        return {name: natural[..., j] for j, name in enumerate(self.free)}

    def draw_values(self, rng: np.random.Generator) -> Values:
        """Everyone's parameters in one draw, picked at random."""
        theta = self._theta[*rng.integers(self._theta.shape[:2])].astype(float)
        return self.priors.as_values(self.priors.likelihood.to_natural(theta))

    def to_arviz(self) -> Any:
        """The draws as ArviZ reads them. Save them with `.to_netcdf("draws.nc")`.

        This is a `DataTree`, or an `InferenceData` if an ArviZ before 1.0 is installed. Its
        `posterior` has `group_effect`, `group_sd`, `group_sd_ratio` and `group_correlation` on the
        link scale, and each free parameter by participant, in natural units. Its `log_likelihood`
        is by participant, with their parameters integrated out, so `az.loo` leaves out a person.
        """
        from .export import to_arviz  # xarray is slow to load

        included = self.priors.included
        about = {
            "inference_library": "models-of-choice",
            "inference_library_version": self.individual.release,
            "model": self.model.name,
            "status": self.status,
        }
        return to_arviz(
            self.draws,
            {name: values[..., included] for name, values in self.person_draws().items()},
            self.log_likelihoods.whole,
            self.table["participant"].iloc[included].tolist(),
            about | {name: str(value) for name, value in self.settings.items()},
        )

    def save(self, path: str | os.PathLike[str], *, overwrite: bool = False) -> None:
        """Write one file, such as `"posterior.zip"`, that `h.load` opens with no new sampling.

        **It holds the trials,** and the columns of `people` that `between` uses, so share it only
        as you would share them.
        """
        priors, basis, people = self.priors, self.priors.likelihood.basis, None
        if priors.people is not None:
            people = as_params(priors.people)
            used = [find_header(people, n) for n in ("participant", *columns_in(priors.between))]
            people = people[[header for header in people if header in used]]
        by_draw = self._theta.shape[:2]
        covariance = basis.T @ self.populations().covariance @ basis
        contents = {
            "settings": self.settings,
            "within": [e.parameter.name for e in priors.within_effects],
            "people": people,
            "priors": priors.table,
            "lkj": priors.hyperprior.lkj,
            "quantities": self.draws.columns.to_frame(index=False),
            "group_draws": self.draws.to_numpy(np.float32).reshape(*by_draw, -1),
            "covariance_draws": covariance.reshape(*by_draw, *basis.shape),
            "person_draws": self._theta,
            "rhat": self._diagnostics.rhat,
            "ess": self._diagnostics.ess,
            "warm_up": self.warm_up,
            "rounds": self.rounds,
        }
        archive.write(path, self.individual.stored() | {"posterior": contents}, overwrite)

    @property
    def methods(self) -> str:
        """A paragraph for a paper: the model, the data used, the priors and the diagnostics."""
        included = np.isin(np.arange(len(self.table)), self.priors.included)
        doubts = {flag: who for flag, who in self.raised.items() if flag != flags.NOT_CONVERGED}
        outcome = "converged" if self.converged else "DID NOT CONVERGE"
        sentences = [
            *methods.model_and_data(self.problem, included, self.raised),
            *hierarchy(self.priors),
            f"We ran {self.chains} Metropolis-within-Gibbs chains for {self.rounds:,} iterations, "
            f"after {self.warm_up:,} of warm-up. They {outcome}: over all quantities, the highest "
            f"R-hat was {_cut(self.rhat):.3f} and the lowest bulk effective sample size was "
            f"{self.ess:,.0f} (Vehtari et al., 2021).",
            *["The data contradicted a prior [see the notes]."] * bool(self.conflicts),
            *methods.flagged(doubts, included),
            "Intervals are central 95% credible intervals.",
        ]
        return methods.paragraph(sentences, self.individual.release)

    @property
    def status(self) -> str:
        """One sentence on convergence, or the warning."""
        return self.warning or (
            f"Converged: the highest R-hat is {_cut(self.rhat):.3f} and the lowest ESS is "
            f"{self.ess:,.0f}, from {self.chains} chains of {self.rounds:,} rounds, after "
            f"{self.warm_up:,} of warm-up."
        )

    @property
    def summary(self) -> pd.DataFrame:
        """All the group's tables in one, a parameter at a time."""
        rows = self._rows.assign(rhat=_cut(self._rows["rhat"].to_numpy()))
        order = np.argsort(pd.factorize(rows["parameter"])[0], kind="stable")
        return rows.iloc[order].reset_index(drop=True)

    @property
    def understood(self) -> list[str]:
        """A few lines on how the trials were read."""
        return self.individual.understood

    def _summary(self) -> Summary:
        table, notes = self.summary, [self.status, *self.notes]
        notes += tallies({f: who for f, who in self.raised.items() if f.is_about_study(who)})
        if len(self.correlations) > MOST_SHOWN:
            table = table[~table["term"].str.startswith(WITH)]
            notes.append("The correlations between parameters are in .correlations.")
        table = table.set_index(["parameter", "term"])
        shown = table[["mean", "low", "high"]].map("{:.3g}".format)
        shown["scale"] = table["scale"]
        shown["ess"] = table["ess"].map("{:.0f}".format)
        shown["rhat"] = table["rhat"].map("{:.3f}".format)
        flagged = (self.table["flags"] != "").sum()
        heading = f"{self.model.name}: posterior of {len(self.priors.included):,} people"
        heading += f", {flagged:,} flagged" if self.converged else ", NOT CONVERGED"
        words = {"In words, with 95% intervals": self.words}
        return {"What was read": self.understood, heading: shown, **words}, notes


def _cut(rhat: Any) -> Any:
    """To three decimals, downwards, so that a 1.0098 that passed is not shown as 1.010."""
    return np.floor(1000 * rhat) / 1000
