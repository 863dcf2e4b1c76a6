"""Score a posterior: by leaving out one person at a time, or by the evidence for its model.

Both rest on each person's likelihood given the group, from `bayes/marginal.py`. Scores are −2 times
a log probability, like the other criteria.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import expit, logsumexp

from helpers.inference.bayes.marginal import PARTS
from helpers.inference.bayes.result import Posterior
from helpers.inference.bayes.sampler import Sampler
from helpers.inference.core.words import some_ids

HIGHEST_K = 0.7  # past this, importance sampling is unreliable (Vehtari, Gelman & Gabry 2017)
LEAST_OVERLAP = 10  # draws that two samples share. A bridge on fewer errs by over 0.6 points.
BRIDGE_DRAWS = 2000  # of the posterior, and as many of the proposal
UNTRUSTED = "cannot be trusted"


class PosteriorScore(NamedTuple):
    """A posterior's `total`, with its Monte Carlo `error`.

    After leaving out, `each` has people's own scores, and `high_k` the IDs of those whose score is
    unreliable. Such a score errs on the low side, and `optimism` is how much they may add in all.
    """

    total: float
    error: float
    each: np.ndarray
    high_k: tuple[str, ...] = ()
    optimism: float = 0.0


def leave_one_out(result: Posterior, refit: bool = False, **running: Any) -> PosteriorScore:
    """How well the others predict each person, by Pareto-smoothed importance sampling.

    With `refit`, each person whose k is high is really left out, and the rest are sampled again.
    """
    from arviz_stats.base import array_stats

    # Dividing each draw's weight by a person's likelihood takes that person out of the posterior.
    whole, parted = result.log_likelihoods
    log_weights, k = array_stats.psislw(whole.T)
    each = -2 * logsumexp(log_weights + whole.T, axis=1)
    in_parts = [-_score_of_mean(-part).sum() for part in np.array_split(parted, PARTS)]
    high = k > HIGHEST_K
    for person in np.flatnonzero(high).tolist() if refit else ():
        each[person], high[person] = _really_left_out(result, person, **running)
    # A person scores worse when left out, and with a high k, reweighting finds only part of that
    # loss. Against a grid, it missed up to 2 times what it found. That was where k > 1, but a run
    # can put the same person's k on either side of 1, so all who are high get the same allowance.
    optimism = 2 * (each - _score_of_mean(whole)).clip(0)
    ids = result.table["participant"].iloc[result.priors.included[high]]
    return PosteriorScore(each.sum(), _error(in_parts), each, tuple(ids), optimism[high].sum())


def _score_of_mean(log_likelihood: np.ndarray) -> Any:
    return -2 * (logsumexp(log_likelihood, axis=0) - np.log(len(log_likelihood)))


def _error(in_parts: list[float]) -> float:
    """The Monte Carlo error of a score, from its values in independent parts of the draws."""
    return float(np.std(in_parts, ddof=1) / np.sqrt(PARTS))


def _really_left_out(
    result: Posterior, person: int, workers: int | None = None, progress: bool = True
) -> tuple[float, bool]:
    """A person's score from sampling the others again, and whether it is still unreliable."""
    priors, settings = result.priors, result.settings
    starts = np.column_stack([result.values[name][priors.included] for name in result.free])
    chains, seed = settings.get("chains"), settings["seed"]
    likelihood = priors.likelihood.without(person)
    sampler = Sampler(likelihood, priors.hyperprior, starts, chains, seed, workers, progress)
    sample = sampler.run(priors.report, settings["limit"])
    groups = priors.hyperprior.from_vector(np.concatenate(sample.vectors).astype(float))
    whole = result.marginal(groups).whole[:, person]
    # The answer is the ratio of the evidence with this person to that without.
    score = _bridged(result.log_likelihoods.whole[:, person], whole)
    overlap = expit(whole + score / 2).sum()
    return score, overlap < LEAST_OVERLAP or not sample.diagnostics.passed.all()


def evidence(result: Posterior) -> PosteriorScore:
    """The probability of all the trials under the priors, by bridge sampling (Gronau et al. 2020).

    The bridge is to a Gaussian, which is fitted to half of the chains and tested on the others.
    """
    from scipy.stats import multivariate_normal

    prior, half = result.priors.hyperprior, len(result.vectors) // 2
    fitted, tested = result.vectors[:half], result.vectors[half:]
    tested = tested[np.linspace(0, len(tested) - 1, min(len(tested), BRIDGE_DRAWS), dtype=int)]
    spread = np.cov(fitted.T) + 1e-9 * np.diag(fitted.var(axis=0))
    sd = np.sqrt(np.diag(spread))  # slopes may be in any units, so work with standard scores
    gaussian = multivariate_normal(cov=spread / np.outer(sd, sd), allow_singular=True, seed=0)

    def log_ratios(z: np.ndarray) -> np.ndarray:
        """Of the unscaled posterior to the Gaussian: from the whole pools, and from their parts."""
        vectors = fitted.mean(axis=0) + sd * z
        people = np.sum(result.marginal(prior.from_vector(vectors)), axis=-1)
        total = people + prior.log_density(vectors) + prior.log_constant
        return np.nan_to_num(total + np.log(sd).sum() - gaussian.logpdf(z), nan=-np.inf)

    own, drawn = map(log_ratios, [(tested - fitted.mean(axis=0)) / sd, gaussian.rvs(len(tested))])
    parts = map(_bridged, np.array_split(own[1], PARTS), np.array_split(drawn[1], PARTS))
    empty = np.full(len(result.priors.included), np.nan)
    return PosteriorScore(_bridged(own[0], drawn[0]), _error(list(parts)), empty)


def _bridged(own: np.ndarray, drawn: np.ndarray) -> float:
    """−2 log of the ratio of two densities' integrals, from the log ratio at draws of each.

    This solves the optimal bridge's equation, which is that of a logistic regression: at the right
    ratio, as many draws of each sample are mistaken for the other's.
    """
    from scipy.optimize import brentq

    def imbalance(log_constant: float) -> float:
        return expit(log_constant - own).mean() - expit(drawn - log_constant).mean()

    return -2 * brentq(imbalance, np.median(own) - 1e3, np.median(own) + 1e3)


def faults(results: dict[str, Posterior]) -> list[str]:
    """Why no score of these posteriors can be trusted."""
    found = []
    for name, result in results.items():
        if not result.converged:
            found.append(f"{name}: {result.warning}")
        if np.nansum(result.individual.table.get("penalty", 0)):
            found.append(f'{name} has a penalty, which is no probability. Compare fits, by "cv".')
    return found


def notes(table: pd.DataFrame, found: dict[str, PosteriorScore], refit: bool) -> list[str]:
    """What to know about a table of verdicts."""
    lines, trusted = [], UNTRUSTED not in set(table["verdict"])
    if who := [f"{some_ids(own.high_k)} in {name}" for name, own in found.items() if own.high_k]:
        remedy = "refit=True samples again without each of them."
        if refit:
            remedy = "Even refitting did not settle theirs. Check their trials, and the models."
        lines.append(
            f"Some participants sway the group so much that their scores are unreliable (Pareto k "
            f"over {HIGHEST_K}): {'; '.join(who)}. {'The verdicts allow for that. ' * trusted}"
            + remedy
        )
    elif not trusted:
        lines.append(
            f"The Monte Carlo error, of up to {table['mc_error'].max():.1f}, could change a "
            "verdict. Sample with more chains, or fix a parameter that the data say little about."
        )
    if "bayes_factor" in table:
        lines.append("Bayes factors depend on the priors' widths. Try narrower and wider ones.")
    return lines
