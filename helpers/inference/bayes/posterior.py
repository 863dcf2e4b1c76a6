"""The posterior of a group and of everyone in it."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference.core.arguments import as_list, is_count
from helpers.inference.core.model import Model
from helpers.inference.core.values import Params
from helpers.inference.fitting.fit import fit
from helpers.tables.validation import log

from .priors import Priors, Settings
from .result import Posterior
from .sampler import Sampler
from .within import Within, with_effects_within

LIMIT = 8_000
MOST_CHAINS = 128


def posterior(
    model: Model,
    trials: pd.DataFrame,
    *,
    between: str = "~ 1",
    within: Within = None,
    people: pd.DataFrame | None = None,
    priors: Settings | None = None,
    correlated: bool = True,
    fixed: Params | None = None,
    free: str | Sequence[str] = (),
    bounds: Mapping[str, tuple[float, float]] | None = None,
    by: str | Sequence[str] = (),
    accept: str | Sequence[str] = (),
    chains: int | None = None,
    limit: int = LIMIT,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = True,
) -> Posterior:
    """Sample the hierarchical Bayesian posterior of a group, and of everyone in it.

    People's parameters are Gaussian on each one's link scale, and may be correlated. Sampling
    goes on until R-hat is under 1.01 and ESS is over 400 for every quantity. If `limit` comes
    first, the result says so. Most runs take seconds, even for a learner with six parameters. The
    maaDDM, the LBA and the audiovisual models take minutes.

    Args:
        model: The model.
        trials: The model's columns, and `participant`.
        between: What the group's mean depends on, such as `"~ group + age"`. Groups of five or
            more people have their own SDs too.
        within: What changes within people, such as `"~ session"`. Every free parameter then has
            those effects, each crossed with `between`, unless you give `{"kappa": "~ session"}`.
            A score such as a day's mood is centred on each person, whose mean joins `between`.
        people: A table with `participant` and those columns, unless the trials have them.
        priors: Changes to the defaults that `h.priors` shows, on the link scale.
            `{"kappa": {"mean": (-3.5, 2), "sd": 1}}` makes the mean of log κ normal with that
            centre and width, and its SD half-normal. Any other term is set like `mean`.
            `{"correlation": 1}` sets the shape of the LKJ prior, and makes it flat.
        correlated: Estimate how parameters go together over people.
        fixed: Values to hold still, as in `fit`.
        free: Parameters to estimate that the model would otherwise hold still.
        bounds: As in `fit`. The group's normal curve may run past a bound. A person whom it puts
            out there is given the bound's own value.
        by: Refused, because two sessions are not two people. Use `within`.
        accept: Questions about the table to pass, as in `fit`.
        chains: By default from 8 to 32, with more where they cost little.
        limit: The most rounds that a chain may run after its warm-up.
        seed: The same seed gives the same draws.
        workers: Processes to use. By default long runs use every core. Draws never differ.
        progress: Show a progress bar on long runs.
    """
    if by:
        column = as_list(by)[0]
        raise InputError(
            f"A posterior cannot be split by {column}: one person's sessions are not separate "
            f'people. Use within="~ {column}" (--within), or between for groups of people.'
        )
    if chains is not None and not (is_count(chains) and 4 <= chains <= MOST_CHAINS):
        raise InputError(f"chains must be a whole number from 4 to {MOST_CHAINS}.")
    if not is_count(limit) or limit < 20:
        raise InputError("limit must be a whole number of rounds, 20 or more.")
    varied, trials, between = with_effects_within(model, trials, within, between, fixed, free)
    alone = fit(
        varied,
        trials,
        fixed=fixed,
        free=free,
        bounds=bounds,
        accept=accept,
        workers=workers,
        progress=progress,
    )
    fitted = alone.table["nll"].notna().to_numpy()
    assumed = Priors(alone.problem, fitted, between, people, priors, correlated, model)
    likelihood = assumed.likelihood
    peaks = np.column_stack([alone.values[name][assumed.included] for name in alone.free])
    sampler = Sampler(likelihood, assumed.hyperprior, peaks, chains, seed, workers, progress)
    settings = {"between": between, "priors": priors or {}, "correlated": correlated}
    settings |= {name: own for name, own in {"within": within, "chains": chains}.items() if own}
    sample = sampler.run(assumed.report, limit)
    result = Posterior(assumed, sample, alone, settings | {"limit": limit, "seed": seed})
    for warning in filter(None, [result.warning, *result.conflicts]):
        log.warning(warning)
    return result
