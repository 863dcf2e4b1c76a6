"""Play every combination of settings, and keep summaries small enough to hold and to save."""

import hashlib
import warnings
from dataclasses import dataclass
from functools import partial
from itertools import combinations, islice, product
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference.core import parallel
from helpers.inference.core.arguments import check_count
from helpers.inference.core.simulation import Seed
from helpers.inference.two_samples import holm
from helpers.storage.files import write_all

from .game import GROUP, Composition, GameSet
from .view import FACTORS, TREATMENTS, Agent, check_factor

ASPIRATIONS = tuple(tenths / 10 for tenths in range(21))
SENSITIVITIES = tuple(tenths / 10 for tenths in range(31))
THRESHOLDS = (0.3, 0.4, 0.5)
MAX_LEVELS, MAX_ROWS = 100_000, 10_000_000  # of a factor, and of a summary table: about 500 MB
PIECE = 2_400_000  # contributions in one worker's task, which take a few hundredths of a second
MOST_WORKERS = 4  # by default; each takes about 100 MB


@dataclass(frozen=True, repr=False, eq=False)
class Sweep:
    """The results of `sweep`. Every table starts with the four columns that name a condition.

    Attributes:
        conditions: One row a condition: its `seed`, the `mean` and `sd` of the reciprocators'
            contributions over all rounds, and `last` and `last_sd` for the last round.
        rounds: One row for each `type` and `round` of a condition: the `mean` and `sd` of the
            contributions, over players and games.
        games: One row a `game`: the reciprocators' `mean` over all rounds, and in the `last`.
    """

    conditions: pd.DataFrame
    rounds: pd.DataFrame
    games: pd.DataFrame
    _design: GameSet

    def __repr__(self) -> str:
        return (
            f"Sweep of {len(self.games):,} games in {len(self.conditions):,} conditions.\n"
            "Its tables are .conditions, .rounds and .games."
        )

    def agents(self, **where: Any) -> pd.DataFrame:
        """Each agent's type and contributions in one condition, replayed from its seed."""
        chosen = _select(self.conditions, where)
        if len(chosen) > 1:
            open_ = [name for name in FACTORS if chosen[name].nunique() > 1]
            raise InputError(f"{len(chosen)} conditions match. Also give {', '.join(open_)}.")
        row = chosen.iloc[0]
        return self._design.table(row[FACTORS], int(row["seed"]))

    def anova(self, outcome: str = "mean", **where: Any) -> pd.DataFrame:
        """At each setting, a one-way ANOVA of the treatments, with the game as the unit.

        Args:
            outcome: The column of `games` to test, `mean` or `last`.
            where: Values of the factors to keep to, such as `aspiration=0.9`.

        Returns:
            `F`, `df_between`, `df_within`, the effect size `eta_squared`, `p`, and `p_holm`,
            which is corrected for all the rows of the table.
        """
        settings, samples = self._samples(outcome, where)
        between, within = len(samples) - 1, len(samples) * (self._design.games - 1)
        test = _quietly("f_oneway", *samples.values())
        table = settings.assign(F=test.statistic, df_between=between, df_within=within)
        table["eta_squared"] = 1 - within / (within + between * table["F"])
        return _with_holm(table.assign(p=test.pvalue))

    def pairwise(self, outcome: str = "mean", **where: Any) -> pd.DataFrame:
        """At each setting, Welch's t-test of each pair of treatments. Arguments as for `anova`.

        Returns:
            The `difference` of `first` minus `second`, its uncorrected 95% interval from `low` to
            `high`, Cohen's `d`, `t`, `df`, `p`, and `p_holm`, corrected for all the rows.
        """
        (settings, samples), tables = self._samples(outcome, where), []
        for first, second in combinations(reversed(samples), 2):
            test = _quietly("ttest_ind", samples[first], samples[second], equal_var=False)
            t, gap = test.statistic, (samples[first] - samples[second]).mean(axis=0)
            low, high = np.where(np.isfinite(t), test.confidence_interval(), gap)
            table = settings.assign(first=first, second=second, difference=gap, low=low, high=high)
            d = t * np.sqrt(2 / self._design.games)
            tables.append(table.assign(d=d, t=t, df=test.df, p=test.pvalue))
        return _with_holm(pd.concat(reversed(tables)).sort_index(kind="stable"))

    def save(self, folder: str | Path, overwrite: bool = False) -> None:
        """Write `conditions.csv`, `rounds.csv` and `games.csv`."""
        tables = {"conditions": self.conditions, "rounds": self.rounds, "games": self.games}
        files = {f"{name}.csv": table.to_csv(index=False) for name, table in tables.items()}
        write_all(Path(folder), files, overwrite)

    def _samples(self, outcome: str, where: dict[str, Any]) -> tuple[pd.DataFrame, dict[str, Any]]:
        """The settings, and each treatment's outcomes with a row a game and a column a setting."""
        if outcome not in ("mean", "last"):
            raise InputError(f"outcome must be 'mean' or 'last', not {outcome!r}.")
        games = _select(self.games, where)
        if games["information"].nunique() < 2 or self._design.games < 2:
            raise InputError("A test needs at least two treatments, and two games in each.")
        wide = games.pivot(index=["information", "game"], columns=FACTORS[:-1], values=outcome)
        # Where every game is the same, a ratio of two rounding errors could pass for an effect.
        wide = (wide - wide.iloc[0]).round(12).sort_index(axis=1)
        samples = {str(name): own.to_numpy() for name, own in wide.groupby("information")}
        return wide.columns.to_frame(index=False), samples


def _quietly(test: str, *samples: np.ndarray, **options: Any) -> Any:
    """A test of SciPy's, without its warnings about games that never vary."""
    from scipy import stats

    with warnings.catch_warnings(action="ignore"):
        return getattr(stats, test)(*samples, **options)


def _with_holm(table: pd.DataFrame) -> pd.DataFrame:
    table = table.reset_index(drop=True).fillna({"p": 1.0})  # no difference, and no variation
    return table.assign(p_holm=holm(table["p"]))


def _select(table: pd.DataFrame, where: dict[str, Any]) -> pd.DataFrame:
    for name, wanted in where.items():
        if name not in FACTORS:
            raise InputError(f"There is no factor {name!r}. Choose from {', '.join(FACTORS)}.")
        values = _levels(name, wanted)
        if absent := set(values) - set(present := table[name].unique()):
            listed = ", ".join(map(str, present))
            raise InputError(f"The sweep has no {name} of {absent.pop()}. It has {listed}.")
        table = table[table[name].isin(values)]
    return table


def _levels(name: str, values: Any) -> list[Any]:
    """One value or several, rounded so that 0.1 + 0.2 names the same condition as 0.3."""
    several = np.iterable(values) and not isinstance(values, str)
    values = list(islice(values, MAX_LEVELS + 1)) if several else [values]
    if len(values) > MAX_LEVELS:
        raise InputError(f"That is over {MAX_LEVELS:,} values of {name}. Sweep a slice at a time.")
    if not values:
        raise InputError(f"Give at least one value of {name}.")
    checked = (check_factor(name, value) for value in values)
    # Adding 0.0 turns −0.0 into 0.0, which would otherwise have a seed of its own.
    return list(dict.fromkeys(v if name == "information" else round(v, 10) + 0.0 for v in checked))


def _own_seed(root: int, setting: tuple[Any, ...]) -> int:
    # It depends on the values and not on their place in the grid, so a slice of a sweep repeats
    # the same games. Six bytes are at most 15 digits, which a spreadsheet keeps.
    return int.from_bytes(hashlib.blake2b(repr((root, setting)).encode(), digest_size=6).digest())


def _summarise(design: GameSet, root: int, settings: list[Any]) -> dict[Any, list[np.ndarray]]:
    """Play some settings of one treatment, and keep only summaries.

    For each, these are the mean and the mean square as (types, rounds), and then the reciprocators'
    mean in each game: over all rounds, and in the last.
    """
    types = list(dict.fromkeys(design.types))
    member = np.equal.outer(types, design.types)
    weights, summaries = member / member.sum(axis=1, keepdims=True), {}
    for together in _in_runs(settings, design.side_by_side):
        played = design.contributions(together, [_own_seed(root, one) for one in together])
        for setting, given in zip(together, np.split(played, len(together), axis=2), strict=True):
            by_type = weights @ given
            squares = np.vecdot(given, given) @ weights.T / design.games
            own = by_type[:, types.index("reciprocator")]
            summaries[setting] = [by_type.mean(2).T, squares.T, own.mean(0), own[-1].copy()]
    return summaries


def _in_runs(items: list[Any], size: int) -> list[list[Any]]:
    return [items[first : first + size] for first in range(0, len(items), size)]


def _sd(mean: np.ndarray, square: np.ndarray, count: Any) -> np.ndarray:
    # Rounding clears what the subtraction leaves of a variance that is really zero.
    return np.sqrt((square - mean**2).round(12).clip(0) * count / np.maximum(count - 1, 1))


def sweep(
    games: int = 100,
    aspiration: Any = ASPIRATIONS,
    sensitivity: Any = SENSITIVITIES,
    threshold: Any = THRESHOLDS,
    information: Any = TREATMENTS,
    seed: Seed = None,
    *,
    learner: str | Agent = "aspiration",
    group: Composition = GROUP,
    rounds: int = 12,
    multiplier: float = 1.6,
    steps: int | None = 10,
    workers: int | None = None,
    progress: bool = True,
) -> Sweep:
    """`play` every combination of the four factors, each given as one value or several.

    The defaults are the book's whole experiment, of 585,900 games. Each condition gets a seed of
    its own, so treatments are independent samples, and results are the same for any `workers`.
    By default a long sweep spreads to at most four cores, which keeps it under 1 GB. Inside
    `joblib.parallel_config(backend="dask")` it goes to your cluster. The other arguments are those
    of `play`.
    """
    levels = list(map(_levels, FACTORS, (aspiration, sensitivity, threshold, information)))
    design = GameSet(games, learner, group, rounds, multiplier, steps)
    types, games, rounds = list(dict.fromkeys(design.types)), design.games, design.rounds
    if "reciprocator" not in types:
        raise InputError("A sweep needs a reciprocator. To sweep your agent, pass it as learner.")
    if prod(map(len, levels)) * max(games, rounds * len(types)) > MAX_ROWS:
        raise InputError(f"The tables would have over {MAX_ROWS:,} rows. Sweep a slice at a time.")
    if workers not in (None, -1):
        workers = check_count("workers", workers)

    root, settings = int(np.random.default_rng(seed).integers(2**63)), [*product(*levels)]
    size = max(1, PIECE // (games * rounds * len(design.types)))
    treatments = [[one for one in settings if one[-1] == name] for name in levels[-1]]
    pieces = [piece for own in treatments for piece in _in_runs(own, size)]
    work = partial(_summarise, design, root)
    results = parallel.run(work, pieces, workers, progress, "Playing", most=MOST_WORKERS)
    found = {setting: summary for part in results for setting, summary in part.items()}
    mean, square, by_game, in_last = map(np.array, zip(*(found[s] for s in settings), strict=True))

    def table(within: dict[str, Any], **columns: Any) -> pd.DataFrame:
        axes = dict(zip(FACTORS, levels, strict=True)) | within
        axes["information"] = pd.Categorical(levels[-1], [t for t in TREATMENTS if t in levels[-1]])
        index = pd.MultiIndex.from_product(list(axes.values()), names=list(axes))
        return pd.DataFrame({k: np.ravel(v) for k, v in columns.items()}, index).reset_index()

    counts = np.array([[design.types.count(name) * games] for name in types])
    sd, own = _sd(mean, square, counts), types.index("reciprocator")
    overall, seeds = mean[:, own].mean(axis=1), [_own_seed(root, one) for one in settings]
    spread = _sd(overall, square[:, own].mean(axis=1), counts[own] * rounds)
    last, last_sd = mean[:, own, -1], sd[:, own, -1]
    return Sweep(
        table({}, seed=seeds, mean=overall, sd=spread, last=last, last_sd=last_sd),
        table({"type": types, "round": range(1, rounds + 1)}, mean=mean, sd=sd),
        table({"game": range(1, games + 1)}, mean=by_game, last=in_last),
        design,
    )
