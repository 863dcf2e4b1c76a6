"""The five models, for any number of response categories."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from helpers.errors import InputError
from helpers.inference.core.calling import Arrays
from helpers.inference.core.flags import Flag
from helpers.inference.core.model import Model, as_arrays
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.responses import Counts
from helpers.inference.core.responses.categorical import TALLY
from helpers.tables.validation import Validator

from .designs import design
from .parameters import (
    LAPSE,
    MEANS,
    P_COMMON,
    SENSES,
    SIGMA0,
    SIGMAS,
    TO_THE_END,
    WIDEST_SIGMA,
    category_parameters,
)
from .percepts import AXIS_END, Cue, boundaries, joint_prior, mixture
from .trials import STIMULUS, STIMULUS_RULES, encode_stimuli

PENALTY = 7.0  # times the sum of 1/σ²
ALL_SIGMAS = (*SIGMAS["audio"], *SIGMAS["visual"])

REVERSED = Flag(
    "B lies on the G side of G (is the coding reversed?)",
    "In one sense or both, this person answered B less often to B than to G. If many people have "
    "this flag, check the labels. If few do, they could not tell the two apart in that sense.",
)


@dataclass(frozen=True)
class _Binding:
    """A way to combine the senses: a parameter for each timing, and the value that fuses fully."""

    combine: Callable[..., np.ndarray]
    parameters: tuple[Parameter, ...]
    fused: float


_JPM, _BCI = _Binding(joint_prior, SIGMA0, 0.0), _Binding(mixture, P_COMMON, 1.0)
# Each model's binding, how many of the timings (sync first) fuse fully, and its description.
_KINDS = {
    "jpm": (
        _JPM,
        0,
        "Audiovisual speech, joint prior: the senses are partly fused on every trial.",
    ),
    "jpm-reduced": (_JPM, 1, "The joint prior model, with full fusion when synchronous."),
    "bci": (_BCI, 0, "Audiovisual speech, causal inference: full fusion on some trials only."),
    "bci-reduced": (_BCI, 1, "The causal inference model, with full fusion when synchronous."),
    "forced-fusion": (_JPM, 2, "Audiovisual speech, with the senses always fully fused."),
}


def _pick(code: np.ndarray, options: Sequence[Any], otherwise: Any = 0.0) -> Any:
    """On each trial, the option that its code points to."""
    for position, option in enumerate(options):
        otherwise = np.where(code == position, option, otherwise)
    return otherwise


def _cue(sense: str, values: Mapping[str, Any]) -> Cue:
    return Cue(
        _pick(values[sense], [values[mean.name] for mean in MEANS[sense]]),
        _pick(values[f"{sense}_snr"], [values[sigma.name] ** -2.0 for sigma in SIGMAS[sense]]),
    )


@dataclass(frozen=True)
class _Observer:
    """The functions that `Model` asks for. `end` is where the axis is cut."""

    binding: _Binding
    widths: tuple[str, ...]
    end: float

    def predict(self, **values: Any) -> np.ndarray:
        audio, visual = (_cue(sense, values) for sense in SENSES)
        fused = self.binding.fused
        by_timing = [values.get(parameter.name, fused) for parameter in self.binding.parameters]
        strength = _pick(values["timing"], by_timing, fused)
        # Edges go on a new first axis. The same ones serve all of a person's trials, so the
        # other axes need only be there, with a length of 1.
        axes = max(map(np.ndim, (*audio, *visual, strength, values["lapse"])))
        lowest = np.full((1,) * axes, -self.end)
        places = np.broadcast_arrays(lowest, *boundaries(values, self.widths), self.end)
        p = self.binding.combine(audio, visual, np.stack(places), strength)
        lapse = values["lapse"]
        return (1 - lapse) * p + lapse / len(p) if np.any(lapse) else p

    def derived(self, **values: Any) -> dict[str, Any]:
        if not {"boundary_1", *self.widths} <= set(values):  # `vary` gave one a value a level
            return {}
        places = boundaries(values, self.widths)
        return {f"boundary_{number}": place for number, place in enumerate(places[1:], 2)}

    def limits(self, **data: Any) -> dict[str, tuple[Any, Any]]:
        limits: dict[str, tuple[Any, Any]] = {}
        for parameter, used, placeholder in _uses(data):
            needed = (used & (data["scored"] > 0)).any(axis=-1, keepdims=True)
            low, high = (
                np.where(needed, end, placeholder) for end in (parameter.low, parameter.high)
            )
            limits[parameter.name] = (low, high)
        # With no response above it, a category is best stretched to the end of the axis. Holding
        # it there spares the search the corner that the end puts in the likelihood.
        tally = data[TALLY].sum(axis=-2)
        for position, width in enumerate(self.widths, 1):
            highest = ~tally[:, position + 1 :].any(axis=-1, keepdims=True)
            limits[width] = (TO_THE_END * highest, 2 * AXIS_END)
        return limits

    def place_starts(self, **values: Any) -> dict[str, np.ndarray]:
        """Boundaries that would give about the right number of each response, over all trials."""
        tally = values[TALLY].sum(axis=-2, keepdims=True) + 0.01
        below = (tally.cumsum(axis=-1) / tally.sum(axis=-1, keepdims=True))[..., :-1]
        # Percepts are taken as one broad Gaussian, whose centre varies from start to start.
        centre = sum(values[mean.name] for sense in SENSES for mean in MEANS[sense]) / 2
        centre, spread = np.asarray(centre)[..., None], 2.5
        low, high = (ndtr((end - centre) / spread) for end in (-AXIS_END, AXIS_END))
        places = centre + spread * ndtri(low + below * (high - low))
        steps = np.moveaxis(np.diff(places, axis=-1, prepend=0), -1, 0)
        return dict(zip(("boundary_1", *self.widths), steps, strict=True))


def _stimuli(design: pd.DataFrame) -> Arrays:
    columns = [column.name for column in STIMULUS if column.name in design]
    return encode_stimuli(Validator(STIMULUS, STIMULUS_RULES).clean(design[columns]))


def _encode(response: Counts, trials: pd.DataFrame, person: np.ndarray) -> Arrays:
    given = [column for column in response.columns if column.name in trials]
    return (encode_stimuli(trials) if given else _stimuli(trials)) | as_arrays(trials, given)


def _uses(stimuli: Mapping[str, Any]) -> Iterator[tuple[Parameter, np.ndarray, float]]:
    """Each parameter that only some trials depend on, those trials, and a harmless value."""
    groups = [(sense, MEANS[sense], 0.0) for sense in SENSES]
    groups += [(f"{sense}_snr", SIGMAS[sense], WIDEST_SIGMA) for sense in SENSES]
    groups += [("timing", binding.parameters, binding.fused) for binding in (_JPM, _BCI)]
    for column, parameters, placeholder in groups:
        for position, parameter in enumerate(parameters):
            yield parameter, stimuli[column] == position, placeholder


def _penalty(**values: Any) -> np.ndarray:
    sigmas = np.broadcast_arrays(*(np.atleast_1d(values[sigma.name]) for sigma in ALL_SIGMAS))
    return np.sqrt(PENALTY) / np.concatenate(sigmas, axis=-1)


def _diagnose(**values: Any) -> dict[Flag, np.ndarray]:
    swapped = np.zeros((len(values["scored"]), 1), dtype=bool)
    for sense, (b, g) in MEANS.items():
        both = np.all([(values[sense] == code).any(-1, keepdims=True) for code in (0, 1)], axis=0)
        swapped = swapped | (both & (values[b.name] < values[g.name]))
    return {REVERSED: swapped}


def make_model(
    name: str, responses: int | Sequence[str] = ("G", "D", "B"), cut: bool = True
) -> Model:
    """One of the five models, for your own response categories.

    Args:
        name: `jpm`, `jpm-reduced`, `bci`, `bci-reduced` or `forced-fusion`.
        responses: The labels, in order from the G end of the axis to the B end; or how many, to
            number them from 1. Counts go in the columns `n_<label>`.
        cut: Keep percepts between −3 and 3. Otherwise the outer categories have no outer edge.
    """
    if name not in _KINDS:
        raise InputError(f"{name!r} is not an audiovisual model. Choose from {', '.join(_KINDS)}.")
    response = Counts(responses)
    labels = response.options.labels
    binding, fused_timings, description = _KINDS[name]
    first, *widths = category_parameters(labels)
    observer = _Observer(
        binding, tuple(width.name for width in widths), AXIS_END if cut else np.inf
    )
    return Model(
        name,
        observer.predict,
        parameters=(
            *MEANS["audio"],
            *MEANS["visual"],
            *ALL_SIGMAS,
            *binding.parameters[fused_timings:],
            first,
            *widths,
            LAPSE,
        ),
        columns=STIMULUS,
        description=description,
        response=response,
        rules=STIMULUS_RULES,
        design=design,
        encode=partial(_encode, response),
        limits=observer.limits,
        place_starts=observer.place_starts,
        penalty=_penalty,
        diagnose=_diagnose,
        derived=observer.derived,
        starts=3,
        cost=15 * len(labels),
    )


def unused_parameters(model: Model, design: pd.DataFrame) -> dict[str, float]:
    """The parameters that no trial of a design depends on, with values to pass as `fixed`."""
    return {
        parameter.name: placeholder
        for parameter, used, placeholder in _uses(_stimuli(design))
        if parameter in model.parameters and not used.any()
    }


def even_boundaries(model: Model, first: Any, last: Any) -> dict[str, Any]:
    """The parameters that space a model's boundaries evenly, from `first` to `last`."""
    widths = [p.name for p in model.parameters if p.name.startswith("width_")]
    return {"boundary_1": first} | {name: (last - first) / len(widths) for name in widths}
