"""A formula such as `~ session * group`, turned into columns of numbers by formulaic."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError

INTERCEPT = "Intercept"
MAX_TERMS = 48


def columns_in(text: str) -> list[str]:
    """The names of the columns that a formula uses."""
    names: list[str] = []
    for term in _parse(text):
        for factor in term.factors:
            if factor.eval_method.value == "lookup":
                names.append(factor.expr)
            elif factor.eval_method.value == "python":
                with _blaming(str(term), text):
                    names += _arguments(factor.expr)
    return list(dict.fromkeys(names))


def _arguments(expression: str) -> list[str]:
    from formulaic.transforms import TRANSFORMS
    from formulaic.utils.code import sanitize_variable_names
    from formulaic.utils.variables import get_expression_variables

    aliases: dict[str, str] = {}
    expression = sanitize_variable_names(expression, {}, aliases)
    variables = get_expression_variables(expression, {}, aliases)
    return sorted(str(v.root) for v in variables if "value" in v.roles and v.root not in TRANSFORMS)


class Formula:
    """A formula, with its factors' levels and any centring settled by one table.

    Attributes:
        text: As the user wrote it.
        columns: The columns of the table that it uses.
        terms: The names of the columns that it makes, with any `Intercept` first.
    """

    def __init__(self, text: str, table: pd.DataFrame) -> None:
        self.text, self.columns = text, columns_in(text)
        for name in self.columns:
            if name not in table:
                raise InputError(
                    f"The term {name!r} in {text!r} is not a column. There are: "
                    f"{', '.join(map(str, table.columns))}. Put a name with spaces in `backticks`."
                )
        complete = table[self.columns].dropna()
        if not len(complete):
            raise InputError(f"No row has a value for all of {', '.join(self.columns)}.")
        for name, cells in complete.items():
            if cells.nunique() < 2:
                raise InputError(f"The term {name!r} in {text!r} never varies. Leave it out.")
            if cells.dtype.kind not in "iufb" and cells.nunique() > MAX_TERMS:
                raise InputError(
                    f"The term {name!r} in {text!r} is text, with {cells.nunique():,} levels. If "
                    "it should be numbers, correct the cells that are not. If not, group them."
                )
        terms = _parse(text)
        for term in terms:  # one at a time, so that a message can name the culprit
            with _blaming(str(term), text):
                _check(type(terms)([term]).get_model_matrix(complete, na_action="raise"))
        with _blaming(text, text):
            made = terms.get_model_matrix(complete, na_action="raise")
            _check(made)
        self.terms: list[str] = [str(name) for name in made.columns]
        self._recipe = made.model_spec

    def matrix(self, table: pd.DataFrame) -> np.ndarray:
        """A row for each of the table's, and a column a term. A row with a gap is all NaN."""
        complete = table[self.columns].notna().all(axis=1).to_numpy()
        matrix = np.full((len(table), len(self.terms)), np.nan)
        if complete.any():
            with _blaming(", ".join(self.columns), self.text):
                made = self._recipe.get_model_matrix(table.loc[complete, self.columns])
                _check(made)
            matrix[complete] = made
        return matrix


def _parse(text: str) -> Any:
    import formulaic

    if not isinstance(text, str) or not text.strip().startswith("~") or "|" in text:
        raise InputError(
            f'A formula starts with ~ and has no |, as in "~ session * group". This is {text!r}.'
        )
    with _blaming(text, text):
        terms = formulaic.Formula(text)
        if not len(terms):
            raise ValueError("there is nothing in it")
    return terms


def _check(matrix: pd.DataFrame) -> None:
    if matrix.shape[1] > MAX_TERMS:
        raise ValueError(f"it makes {matrix.shape[1]:,} columns, and the limit is {MAX_TERMS}")
    if not np.isfinite(matrix.to_numpy(float)).all():
        raise ValueError("it is not a finite number on every row")


@contextmanager
def _blaming(term: str, text: str) -> Iterator[None]:
    """A term may hold any Python, so any error in it is the formula's. So is an unseen level."""
    from formulaic.errors import DataMismatchWarning

    try:
        with warnings.catch_warnings(), np.errstate(all="ignore"):
            warnings.simplefilter("error", DataMismatchWarning)
            yield
    except Exception as error:
        what = f"The formula {text!r}" if term == text else f"The term {term!r} in {text!r}"
        reason = " ".join(str(error).split("\n\n")[0].split()).rstrip(".")
        raise InputError(f"{what} cannot be used: {reason}.") from None
