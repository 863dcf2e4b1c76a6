"""Turn the text of `choicebook fit`'s options into the values that Python takes."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from helpers.errors import InputError
from helpers.inference.core.model import Model
from helpers.io.model_files import load_model
from helpers.io.tables import read_estimates, read_people
from helpers.models import get_model
from helpers.tables.formula import columns_in

from .console import Repeated


def refuse(reason: str, **options: Any) -> None:
    """Stop at the first of these options that was given."""
    for name, value in options.items():
        if value:
            raise InputError(f"--{name} {reason}")


def model(name: str) -> Model:
    path, suffix, chosen = name.rpartition(".py")
    return load_model(Path(path + suffix), chosen.lstrip(":")) if suffix else get_model(name)


def pairs(option: str, texts: Repeated) -> dict[str, str]:
    found: dict[str, str] = {}
    for text in texts or ():
        name, value = _split(option, text)
        if found.setdefault(name, value) != value:
            raise InputError(f"--{option} gives {name} two different values.")
    return found


def _split(option: str, text: str) -> tuple[str, str]:
    name, _, value = (part.strip() for part in text.partition("="))
    if not name or not value:
        raise InputError(f"--{option} takes NAME=VALUE, not {text!r}.")
    return name, value


def varied(texts: list[str]) -> dict[str, Any]:
    """For each parameter, its column or formula, or a list of columns to cross."""
    columns: dict[str, list[str]] = {}
    for text in dict.fromkeys(texts):
        name, column = _split("vary", text)
        columns.setdefault(name, []).append(column)
    return {name: own if len(own) > 1 else own[0] for name, own in columns.items()}


def fixed(texts: Repeated) -> dict[str, Any]:
    return {name: _number_or_file(name, text) for name, text in pairs("fix", texts).items()}


def _number_or_file(name: str, text: str) -> Any:
    with suppress(ValueError):
        return float(text)
    if not Path(text).is_file():
        raise InputError(
            f"--fix {name} takes a number such as 0.5, or a file. {text!r} is neither."
        )
    return read_estimates(Path(text), name)


def bounds(texts: Repeated) -> dict[str, tuple[float, float]]:
    ranges = {}
    for name, text in pairs("bounds", texts).items():
        try:
            low, high = map(float, text.split(":"))
        except ValueError:
            raise InputError(f"--bounds takes LOW:HIGH, such as 0.001:10, not {text!r}.") from None
        ranges[name] = low, high
    return ranges


def for_posterior(
    between: str | None, people: Path | None, prior: Repeated, uncorrelated: bool, limit: int | None
) -> dict[str, Any]:
    """The arguments that `h.posterior` takes and `h.fit` does not."""
    given: dict[str, Any] = {"priors": _priors(prior or []), "correlated": not uncorrelated}
    if between is not None:
        given["between"] = between
    if people:
        given["people"] = read_people(people, columns_in(between) if between else ())
    if limit:
        given["limit"] = limit
    return given


def _priors(texts: list[str]) -> dict[str, dict[str, Any]]:
    priors: dict[str, dict[str, Any]] = {}
    for text in texts:
        what, _, numbers = text.rpartition("=")
        name, _, term = what.strip().partition(".")
        try:
            values = tuple(map(float, numbers.split(":")))
        except ValueError:
            values = ()
        if not (term and values):
            raise InputError(
                f"--prior takes the form kappa.mean=-3.5:2, or kappa.sd=1. This is {text!r}."
            )
        value = values if len(values) > 1 else values[0]
        if priors.setdefault(name, {}).setdefault(term, value) != value:
            raise InputError(f"--prior gives {what} two different values.")
    return priors
