"""Tests between treatments, at many settings at once.

Each takes `cells`, with one row a setting and the `mean`, `var` and `count` of each treatment's
games as columns. The games are independent, and every treatment has as many.
"""

import itertools

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from helpers.inference.two_samples import t_test, welch_error

ROUNDING_ERROR = 1e-12


def anova(cells: pd.DataFrame) -> pd.DataFrame:
    games, treatments = cells["count"].iloc[0, 0], cells["mean"].shape[1]
    df_between, df_within = treatments - 1, treatments * (games - 1)
    between = games * _exact(cells["mean"].std(axis=1)) ** 2
    within = _exact(np.sqrt(cells["var"].mean(axis=1))) ** 2
    table = pd.DataFrame({"F": between / within, "df_between": df_between, "df_within": df_within})
    table["eta_squared"] = between * df_between / (between * df_between + within * df_within)
    return _corrected(table.assign(p=fdtrc(df_between, df_within, table["F"])))


def pairwise(cells: pd.DataFrame) -> pd.DataFrame:
    games, tables = cells["count"].iloc[0, 0], []
    for first, second in itertools.combinations(reversed(cells["mean"].columns), 2):
        difference = _exact(cells["mean"][first] - cells["mean"][second])
        variances = cells["var"][[first, second]]
        sd = _exact(np.sqrt(variances.mean(axis=1)))
        error, df = welch_error([variances[first], variances[second]], [games, games])
        error = _exact(error)
        low, high, p = t_test(difference, error, df)
        test = {
            "first": first,
            "second": second,
            "difference": difference,
            "low": low,
            "high": high,
            "d": difference / sd,
            "t": difference / error,
            "df": df,
            "p": p,
        }
        tables.append(pd.DataFrame(test))
    return _corrected(pd.concat(reversed(tables)).sort_index(kind="stable"))


def _exact(values: pd.Series) -> pd.Series:
    # Where every game is the same, a ratio of two rounding errors could pass for an effect.
    return values.mask(values.abs() < ROUNDING_ERROR, 0.0)


def _corrected(table: pd.DataFrame) -> pd.DataFrame:
    from statsmodels.stats.multitest import multipletests

    p = table["p"].fillna(1.0)  # neither a difference nor any variation
    return table.assign(p=p, p_holm=multipletests(p, method="holm")[1]).reset_index()
