"""Do two groups of people differ in their parameters?"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference import two_samples
from helpers.inference.core.study import Study
from helpers.inference.core.summary import Summarised, Summary
from helpers.inference.core.values import by_participant
from helpers.inference.fitting.result import FitResult
from helpers.inference.population.covariates import counted, covariates
from helpers.tables.cells import as_text
from helpers.tables.identity import same_rows

from .cautions import cautions, holm, leak, p_text
from .measures import Measure, Measures
from .robust import fit_line, pulled_in

Groups: TypeAlias = str | Mapping[Any, Any] | pd.Series


@dataclass(repr=False)
class GroupDifference(Summarised):
    """The outcome of `group_difference`.

    Attributes:
        table: One row a parameter. `first` and `second` are the groups' medians (or means), in the
            parameter's own units. `difference` is second minus first, from `low` to `high`, on
            the `scale` of the search: on a log scale, `np.exp` turns it into a ratio. With
            ranks it is the median over all pairs of people, and not the gap between the medians.
            `effect_size` is in standard deviations, from `effect_low` to `effect_high`. Then the
            test's `statistic` and `p`, and `p_holm`, which allows for testing every parameter.
            `n_first` and `n_second` count the people who have an estimate of it.
        sizes: How many people each group has, the first group first.
        estimates: What was compared: one row a participant, with their `group`.
        notes: What to know before you read the table.
    """

    table: pd.DataFrame
    sizes: dict[str, int]
    estimates: pd.DataFrame
    notes: list[str]

    def _summary(self) -> Summary:
        table, (first, second) = self.table, self.sizes
        text = table.drop(columns="scale").map("{:.3g}".format)
        effect = table.filter(like="effect").map("{:.2f}".format)
        p = table[["p", "p_holm"]].map(p_text)
        rows = [
            (first, text["first"]),
            (second, text["second"]),
            ("scale", table["scale"]),
            ("difference", text["difference"]),
            ("its interval", text["low"] + " to " + text["high"]),
            ("effect size", effect["effect_size"]),
            ("its interval", effect["effect_low"] + " to " + effect["effect_high"]),
            ("p", p["p"]),
            ("p, corrected", p["p_holm"]),
        ]
        heading = " minus ".join(f"{name} (n = {n})" for name, n in reversed(self.sizes.items()))
        shown = pd.DataFrame([row for _, row in rows], [name for name, _ in rows])
        return {heading: shown}, self.notes


def group_difference(
    result: FitResult,
    groups: Groups,
    *,
    between: Sequence[Any] | None = None,
    method: str = "ranks",
    level: float = 0.95,
    shrunk: bool = False,
) -> GroupDifference:
    """Compare two groups of people on every free parameter.

    Flagged people stay in. By default only their rank counts, so it does not matter how far out
    an extreme estimate went. Someone with several sessions counts once, at their average. An
    empty estimate is left out of that parameter's test. For more groups, sessions or covariates,
    use `regress`.

    Args:
        result: One fit of both groups together.
        groups: A column of the trials, or each participant's group in a dict or Series.
        between: Two groups, as `(first, second)`. By default the only two, in sorted order.
        method: `"ranks"` for the Brunner–Munzel test and the median difference between people;
            `"means"` for Welch's t-test and Hedges' g. Neither assumes equal spread.
        level: The coverage of the intervals.
        shrunk: Compare the estimates of a hierarchical fit, and not each person's own. The one
            prior pulls the groups together, so the difference is then understated.
    """
    measures = Measures(result, shrunk=shrunk)
    labels = _labels(result.problem.study, groups)
    pair = _pair(labels, between)
    people = _one_row_each(measures, labels, pair)
    rows, notes = {}, _notes(measures, labels, pair, method, level)
    middle = np.median if method == "ranks" else np.mean
    for parameter in result.problem.free:
        own = people[parameter.name]
        if (empty := own.isna()).any():
            notes.append(f"No estimate of {own.name}, so left out: {counted(own.index[empty])}.")
        first, second = (own[~empty & (people["group"] == name)].to_numpy() for name in pair)
        row: dict[str, Any] = {"scale": parameter.scale.name}
        row["n_first"], row["n_second"] = len(first), len(second)
        if min(len(first), len(second)) >= 2:
            middles = np.array([middle(first), middle(second)])
            row["first"], row["second"] = parameter.to_natural(middles)
            found = two_samples.difference(first, second, method, level)
            row |= {name: float(value) for name, value in found._asdict().items()}
        rows[parameter.name] = row
        people[parameter.name] = parameter.to_natural(own)
    columns = ["scale", "first", "second", *two_samples.Difference._fields, "p_holm"]
    table = pd.DataFrame(rows.values(), rows, [*columns, "n_first", "n_second"])
    if table["p"].isna().all():
        raise InputError("Each group needs two or more people who could be fitted.")
    table["p_holm"] = holm(table["p"])
    if np.isinf(table["low"]).any():
        notes.append("With so few people, no difference could have been significant.")
    notes += leak(list(table.index[table["p_holm"] < 1 - level]))
    sizes = {name: int((people["group"] == name).sum()) for name in pair}
    return GroupDifference(table, sizes, people.reset_index(), notes)


def _one_row_each(measures: Measures, labels: np.ndarray, pair: list[str]) -> pd.DataFrame:
    """The group and the estimates of everyone in `pair` who was fitted, on the working scale."""
    table = pd.DataFrame({m.name: _for_averaging(m, measures) for m in measures.parameters})
    table = table.set_index([measures.participant, labels]).rename_axis(["participant", "group"])
    table = table[np.isin(labels, pair)].dropna(how="all")
    table = table.groupby(["participant", "group"], sort=False).mean().reset_index("group")
    if table.index.has_duplicates:
        raise InputError(
            f"Participant {table.index[table.index.duplicated()][0]} is in both groups. This test "
            'is for separate groups. Within people, use regress(result, "~ COLUMN").'
        )
    return table


def _for_averaging(measure: Measure, measures: Measures) -> np.ndarray:
    """Estimates less their session's effect, so that missing a session changes nobody's mean."""
    known = np.isfinite(measure.values)
    if measures.sessions.columns.empty or not known.any():
        return measure.values
    terms = measures.session_terms()
    x = np.column_stack([np.ones(len(terms)), terms])
    line = fit_line(measure.values[known], x[known], measures.person[known], measure.side[known])
    return pulled_in(measure.values, measure.side) - terms @ np.nan_to_num(line.estimate[1:])


def _labels(study: Study, groups: Groups) -> np.ndarray:
    """The group of each person in the study, as text. It is empty for someone with none."""
    if isinstance(groups, str):
        return covariates(study, [groups])[0][groups].astype(object).map(as_text).to_numpy(str)
    if not isinstance(groups, Mapping | pd.Series):
        raise InputError("groups must name a column, or be a dict or Series by participant.")
    given = by_participant("group", groups).map(as_text).drop_duplicates()
    rows = same_rows(given[["participant"]], study.people[["participant"]], "group")
    return np.append(given["group"].to_numpy(str), "")[rows]


def _pair(labels: np.ndarray, between: Sequence[Any] | None) -> list[str]:
    known = sorted(set(labels.tolist()) - {""})
    pair = known if between is None else [as_text(name) for name in between]
    if len(pair) != 2 or len(set(pair) & set(known)) != 2:
        remedy = "Choose two with between=(first, second)" if known[1:] else "Check labels and IDs"
        found = ", ".join(known[:10]) or "none"
        raise InputError(f"This test needs two groups, and these people have: {found}. {remedy}.")
    return pair


def _notes(
    measures: Measures, labels: np.ndarray, pair: list[str], method: str, level: float
) -> list[str]:
    test = "Brunner–Munzel test on ranks" if method == "ranks" else "Welch's t-test"
    notes = [f"{test}, with {100 * level:g}% intervals."]
    if method == "ranks":
        notes.append(
            "The groups' rows are medians. The difference is the median over all pairs of people, "
            "so it need not equal the gap between them."
        )
    if sessions := " and ".join(measures.sessions):
        notes.append(
            f"Each person counts once, at their mean over {sessions}, allowing for any that they "
            "missed. To ask whether the groups changed differently, use regress."
        )
    unfitted = measures.result.table["nll"].isna().to_numpy()
    for text, marked in (
        ("Flagged and kept", measures.flagged),
        ("Not fitted, so left out", unfitted),
    ):
        counts = {name: len(set(measures.person[marked & (labels == name)])) for name in pair}
        if any(counts.values()):
            notes.append(f"{text}: {', '.join(f'{n} in {name}' for name, n in counts.items())}.")
    if (ungrouped := labels == "").any():
        notes.append(f"In no group, so left out: {counted(measures.participant[ungrouped])}.")
    x = np.column_stack([np.ones(len(labels)), labels == pair[1]])
    return notes + measures.notes + cautions(measures, x, ["", "group"], np.isin(labels, pair))
