"""The model contract: what a model declares, so that every verb works for it."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.tables.columns import Column
from helpers.tables.validation import Validator, answered

from .calling import Arrays, Named, call
from .effects import Effect
from .model_options import FitOptions, TableOptions, TaskOptions
from .parameter import Parameter
from .responses import Binary, Response


@dataclass(frozen=True, repr=False)
class Model(TableOptions, TaskOptions, FitOptions):
    """A model: one function, its parameters and its columns. Everything else is optional.

    Its functions name what they need as arguments, and `**rest` takes everything. Columns arrive
    as arrays shaped (people, trials). Parameters arrive shaped (sets, people, 1) or as plain
    numbers, and in `predict` they may vary by trial, so write NumPy that broadcasts. Short records
    are padded by repeating their last trial; `scored` is 0 there.

    It also takes the keywords of `TableOptions`, `TaskOptions` and `FitOptions`.

    Args:
        name: The name on the command line.
        predict: The model itself. It returns what `response` asks for, or a dict that holds that
            by name. Anything else in the dict appears in `latent_values`.
        parameters: Its parameters. Starts are spread over the first.
        columns: Its table of trials, without `participant`. The response adds its own.
        description: One sentence.
        source: What to cite for it in `methods`, such as `"Laibson, 1997"`.
        response: `Binary`, `Categorical`, `Counts` or `Density`.
        design: Returns a standard design.
        effects: The parameters that vary by trial. `vary` sets them.
    """

    name: str
    predict: Callable[..., Any]
    parameters: tuple[Parameter, ...]
    columns: tuple[Column, ...] = ()
    description: str = ""
    response: Response = field(default_factory=Binary)
    _: KW_ONLY
    source: str = ""
    design: Callable[[], pd.DataFrame] | None = None
    effects: tuple[Effect, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.response, Response):
            raise InputError("response must be h.Binary(), h.Categorical(...) or the like.")
        response = self.response.declared_as(self.columns)
        own = [column for column in response.columns if column not in self.columns]
        object.__setattr__(self, "response", response)
        object.__setattr__(self, "columns", (*self.columns, *own))
        object.__setattr__(self, "parameters", tuple(self.parameters))
        names = [parameter.name for parameter in self.parameters]
        if twice := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{twice[0]} would have two meanings in {self.name}. Rename one.")

    def __repr__(self) -> str:
        return f"<Model {self.name}: {', '.join(p.name for p in self.parameters)}>"

    def parameter(self, name: str) -> Parameter:
        for parameter in self.parameters:
            if parameter.name == name:
                return parameter
        known = ", ".join(parameter.name for parameter in self.parameters)
        raise InputError(f"{self.name} has no parameter {name!r}. It has {known}.")

    def output(self, inputs: Named, function: Callable[..., Any] | None = None) -> Named:
        """What `predict` or another `function` returns, by name, for inputs that are `by_trial`."""
        output = call(function or self.predict, inputs)
        return output if isinstance(output, Mapping) else {self.response.returns: output}

    def prediction(self, inputs: dict[str, Any], sets: int = 1) -> np.ndarray:
        """What the response scores, shaped (sets, people, trials, ...) whatever it depends on."""
        inputs = self.by_trial(inputs)
        prediction = self.response.read(self.output(inputs), inputs)
        return np.broadcast_to(prediction, (sets, *self.response.shape(inputs)))

    def penalty_terms(self, inputs: dict[str, Any]) -> np.ndarray:
        """Terms whose squares add up to the penalty. Where a parameter has levels, to its mean."""
        if not self.penalty:
            return np.empty(0)
        each = [call(self.penalty, own) for own in self.by_level(inputs)]
        return np.concatenate(np.broadcast_arrays(*each, subok=True), axis=-1) / np.sqrt(len(each))

    # Parameters that `vary` has replaced by coefficients

    def effect_of(self, parameter: Parameter) -> Effect | None:
        """The effect that has this parameter among its coefficients, if one does."""
        return next((e for e in self.effects if parameter in e.coefficients), None)

    def base_of(self, parameter: Parameter) -> Parameter:
        """The parameter that a coefficient helps to set. Any other parameter is its own base."""
        return effect.parameter if (effect := self.effect_of(parameter)) else parameter

    @property
    def unvaried(self) -> "Model":
        """The model as it was before `vary`."""
        return self.effects[0].origin.model if self.effects else self

    def by_trial(self, inputs: dict[str, Any]) -> dict[str, Any]:
        """Columns and parameters as `predict` takes them, with each trial's own values."""
        return inputs | {e.parameter.name: e.on_each_trial(inputs) for e in self.effects}

    def by_level(self, inputs: dict[str, Any]) -> Iterator[dict[str, Any]]:
        """The same with one value a person, as `FitOptions` takes them: once for each level."""
        for level in range(max([1, *(len(effect.levels) for effect in self.effects)])):
            yield inputs | {
                e.parameter.name: e.for_each_person(inputs, level) for e in self.effects
            }

    # From a table to arrays

    @property
    def offered(self) -> tuple[Column, ...]:
        """The columns of a design."""
        if self.design_columns is not None:
            return self.design_columns
        return tuple(c for c in (*self.columns, self.response.repeats) if c and not c.response)

    def held_values(self, trials: pd.DataFrame, person: np.ndarray) -> dict[str, Any]:
        """The values that these trials give to parameters that are `fixed`."""
        found = self.defaults(trials, person) if self.defaults else {}
        held = [parameter.name for parameter in self.parameters if parameter.fixed is not None]
        return {name: found[name] for name in held if name in found}

    def validator(self, **options: Any) -> Validator:
        """What checks this model's trials."""
        rules = (*self.rules, *self.response.checks())
        return Validator(
            self.columns, rules, self.sequential, several_rows=self.several_rows, **options
        )

    def arrays(
        self, trials: pd.DataFrame, person: np.ndarray
    ) -> tuple[Arrays, np.ndarray, np.ndarray]:
        """Clean trials as arrays with one entry a trial; each one's first row; and those missed."""
        unread = {name for effect in self.effects for name in effect.added}
        columns = [c for c in self.columns if c.name in trials and c.name not in unread]
        arrays = self.encode(trials, person) if self.encode else as_arrays(trials, columns)
        reserved = {"row", "missed"} - {column.name for column in columns}
        said = {name: arrays.pop(name) for name in reserved & set(arrays)}
        row = said.get("row", np.arange(len(trials)))
        responses = [column.name for column in columns if column.response and not column.gaps]
        missed = said["missed"] if "missed" in said else ~answered(trials, responses)[row]
        for effect in self.effects:
            arrays[effect.key] = effect.for_trials(trials, person, row)
        return arrays, row, missed


def as_arrays(trials: pd.DataFrame, columns: list[Column]) -> Arrays:
    """Clean columns as they are: labels as text, and the rest as numbers."""
    return {c.name: trials[c.name].to_numpy(None if c.kind == "label" else float) for c in columns}


def require_model(model: object) -> None:
    if not isinstance(model, Model):
        example = model if isinstance(model, str) else "hyperbolic"
        raise InputError(f"A model is needed here, such as h.get_model({example!r}).")
