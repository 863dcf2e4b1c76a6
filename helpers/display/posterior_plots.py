"""Figures for a posterior."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from helpers.errors import InputError
from helpers.inference.bayes.flags import NOT_CONVERGED
from helpers.inference.bayes.result import Posterior
from helpers.tables.formula import INTERCEPT

from .axes import axis_name, log_axis, panels, plain
from .phone import webp_address
from .style import COLOURS

MOST_TRACES = 8
MOST_NAMED = 30  # people on an axis


def trace(result: Posterior, quantities: Sequence[tuple[str, str]] | None = None) -> Any:
    """Each chain's path, a colour a chain. Chains that agree make one even band.

    `quantities` are columns of `result.draws`, such as `[("kappa", "sd")]`. By default they are
    the eight with the highest R-hat, and the worst quantity of all if the chains did not converge.
    """
    summary = result.summary.set_index(["parameter", "term"])
    worst = summary.index[summary.index.isin(summary["rhat"].nlargest(MOST_TRACES).index)]
    paths = {}  # by title, as (chain, draw)
    for name, term in quantities or worst:
        if (name, term) not in summary.index:
            raise InputError(f"There are no draws of {(name, term)}. See result.draws.columns.")
        title = f"{axis_name(name)}: {axis_name(term)}\nR-hat {summary['rhat'][name, term]:.3f}"
        paths[title] = result.draws[name, term].unstack().to_numpy()
    a_person_is_worst = result.table["rhat"].max() == result.rhat
    if a_person_is_worst and not result.converged and not quantities:
        person = result.table["rhat"].idxmax()
        who = plain(result.table["participant"][person])
        for name, draws in result.person_draws().items():
            paths[f"{axis_name(name)} of {who}"] = draws[..., person]
    axes = panels(len(paths))
    for ax, (title, draws) in zip(axes, paths.items(), strict=True):
        ax.plot(draws.T, linewidth=0.5, alpha=0.6)
        ax.set_title(title, fontsize="small")
        ax.set(xlabel="Draw")
    return _with_warning(axes, result)


def forest(result: Posterior, parameter: str | None = None) -> Any:
    """Estimates with 95% intervals: the group's, or each person's value of one `parameter`.

    The group's panels show each effect of `between` and the SD, on the link scale. With no
    effects they show the mean.
    """
    if parameter:
        return _with_warning([_people(result, parameter)], result)[0]
    summary = result.summary[result.summary["scale"] != ""]  # correlations have no scale
    if len(result.priors.terms) > 1:
        summary = summary[summary["term"] != INTERCEPT]
    height = 0.7 * len(result.free) + 0.35 * len(summary)
    axes = np.ravel(plt.subplots(len(result.free), figsize=(6.4, height + 0.3))[1])
    for ax, (name, rows) in zip(axes, summary.groupby("parameter", sort=False), strict=True):
        ax.axvline(0, color=COLOURS["grey"], linewidth=1)
        ax.hlines(np.arange(len(rows)), rows["low"], rows["high"])
        ax.plot(rows["mean"], np.arange(len(rows)), "o")
        ax.set_yticks(np.arange(len(rows)), rows["term"].map(plain))
        scale = rows["scale"].iloc[0].replace("linear", "")
        ax.set(xlabel=f"{scale} {axis_name(name)}".strip(), ylim=(len(rows) - 0.5, -0.5))
    return _with_warning(axes, result)


def embedded(result: Posterior) -> dict[str, str]:
    """Both figures as addresses that hold the image, for a page that stands alone."""
    addresses = {}
    for draw in (forest, trace):
        with plt.rc_context({"figure.constrained_layout.use": True}):
            figure = draw(result)[0].figure
            addresses[draw.__name__] = webp_address(figure, dpi=130, quality=80)
        plt.close(figure)
    return addresses


def _people(result: Posterior, name: str) -> Any:
    if result.model.parameter(name).name not in result.free:
        raise InputError(f"{name} was fixed. Choose from {', '.join(result.free)}.")
    rows = result.table.dropna(subset=name).sort_values(name)
    x, ax = np.arange(len(rows)), plt.subplots()[1]
    ax.vlines(x, rows[f"{name}_low"], rows[f"{name}_high"], alpha=0.5)
    ax.plot(x, rows[name], "o", markersize=4, label="posterior")
    if result.model.parameter(name).log:
        log_axis(ax, "y")
    # A person's own fit can be far out, and should not squash the rest: it is drawn at the edge.
    alone = result.individual.table[name][rows.index].clip(*ax.get_ylim())
    ax.set(xlabel="People, in order", ylabel=axis_name(name), ylim=ax.get_ylim(), xticks=[])
    ax.plot(x, alone, "x", color=COLOURS["orange"], label="fitted alone", clip_on=False)
    if len(rows) <= MOST_NAMED:
        ax.set_xticks(x, rows["participant"].map(plain), rotation=90, fontsize="small")
    ax.legend(ncols=2, loc="lower left", bbox_to_anchor=(0, 1), handletextpad=0)
    return ax


def _with_warning(axes: Any, result: Posterior) -> Any:
    if not result.converged:
        axes[0].figure.suptitle(NOT_CONVERGED.text.capitalize(), color=COLOURS["red"])
    return axes
