"""The five models, for any number of response categories."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from helpers.errors import InputError
from helpers.inference.core.calling import Arrays, as_array
from helpers.inference.core.flags import Flag
from helpers.inference.core.model import Model, as_arrays
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.responses import Counts
from helpers.inference.core.responses.categorical import TALLY

from . import parameters
from .equations import AXIS_END, PENALTY, Cue, bci, boundaries, jpm, with_lapses
from .parameters import MEANS, P_COMMON, SENSES, SIGMA0, SIGMAS
from .trials import STIMULUS, STIMULUS_RULES, design, encode_design, encode_stimuli

ALL_SIGMAS = (*SIGMAS["audio"], *SIGMAS["visual"])
# For each way to combine the senses: its parameter at each timing, and the value that fuses fully.
BINDING = {jpm: (SIGMA0, 0.0), bci: (P_COMMON, 1.0)}
# For each model: that way, how many of the timings (sync first) fuse fully, and its description.
KINDS = {
    "jpm": (jpm, 0, "Audiovisual speech, joint prior: the senses are partly fused on every trial."),
    "jpm-reduced": (jpm, 1, "The joint prior model, with full fusion when synchronous."),
    "bci": (bci, 0, "Audiovisual speech, causal inference: full fusion on some trials only."),
    "bci-reduced": (bci, 1, "The causal inference model, with full fusion when synchronous."),
    "forced-fusion": (jpm, 2, "Audiovisual speech, with the senses always fully fused."),
}
REVERSED = Flag(
    "B lies on the G side of G (is the coding reversed?)",
    "In one sense or both, this person answered B less often to B than to G. If many people have "
    "this flag, check the labels. If few do, they could not tell the two apart in that sense.",
)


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
class _Listener:
    """A model's functions. `combine` is `jpm` or `bci`, and `end` is where the axis is cut."""

    combine: Any
    widths: tuple[str, ...]
    end: float

    def predict(self, **values: Any) -> np.ndarray:
        audio, visual = (_cue(sense, values) for sense in SENSES)
        by_timing, fused = BINDING[self.combine]
        binding = _pick(values["timing"], [values.get(p.name, fused) for p in by_timing], fused)
        # Edges go on a new first axis. The same ones serve all of a person's trials, so the
        # other axes need only be there, with a length of 1.
        axes = max(map(np.ndim, (*audio, *visual, binding, values["lapse"])))
        inner = boundaries(values["boundary_1"], [values[width] for width in self.widths])
        edges = as_array([np.full((1,) * axes, -self.end), *inner, self.end])
        return with_lapses(self.combine(audio, visual, edges, binding), values["lapse"])

    def derived(self, **values: Any) -> dict[str, Any]:
        if not {"boundary_1", *self.widths} <= set(values):  # `vary` has split one into levels
            return {}
        places = boundaries(values["boundary_1"], [values[width] for width in self.widths])
        return {f"boundary_{number}": place for number, place in enumerate(places[1:], 2)}

    def limits(self, **data: Any) -> dict[str, tuple[Any, Any]]:
        limits: dict[str, tuple[Any, Any]] = {}
        for parameter, used, placeholder in _uses(data):
            needed = (used & (data["scored"] > 0)).any(axis=-1, keepdims=True)
            low, high = (np.where(needed, x, placeholder) for x in (parameter.low, parameter.high))
            limits[parameter.name] = (low, high)
        # If a person never gave a response above some category, it fits best when it reaches the
        # end of the axis. The likelihood has a kink there, which stalls a search, so we fix it.
        tally = data[TALLY].sum(axis=-2)
        for position, width in enumerate(self.widths, 1):
            highest = ~tally[:, position + 1 :].any(axis=-1, keepdims=True)
            limits[width] = (parameters.TO_THE_END * highest, 2 * AXIS_END)
        return limits

    def place_starts(self, **values: Any) -> dict[str, np.ndarray]:
        """Boundaries that would give about the right number of each response, over all trials.

        With one start and a free lapse rate, about 1 fit in 50 is worse without this.
        """
        tally = values[TALLY].sum(axis=-2, keepdims=True) + 0.01
        below = (tally.cumsum(axis=-1) / tally.sum(axis=-1, keepdims=True))[..., :-1]
        # Percepts are taken as one broad Gaussian, whose centre varies from start to start.
        centre = sum(values[mean.name] for sense in SENSES for mean in MEANS[sense]) / 2
        centre, spread = np.asarray(centre)[..., None], 2.5
        low, high = (ndtr((end - centre) / spread) for end in (-AXIS_END, AXIS_END))
        places = centre + spread * ndtri(low + below * (high - low))
        steps = np.moveaxis(np.diff(places, axis=-1, prepend=0), -1, 0)
        return dict(zip(("boundary_1", *self.widths), steps, strict=True))


def _encode(response: Counts, trials: pd.DataFrame, person: np.ndarray) -> Arrays:
    given = [column for column in response.columns if column.name in trials]
    return (encode_stimuli(trials) if given else encode_design(trials)) | as_arrays(trials, given)


def _uses(stimuli: Mapping[str, Any]) -> Iterator[tuple[Parameter, np.ndarray, float]]:
    """Each parameter that only some trials use; those trials; and its value if there are none."""
    groups = [(sense, MEANS[sense], 0.0) for sense in SENSES]
    groups += [(f"{sense}_snr", SIGMAS[sense], parameters.WIDEST_SIGMA) for sense in SENSES]
    groups += [("timing", *binding) for binding in BINDING.values()]
    for column, members, placeholder in groups:
        for position, parameter in enumerate(members):
            yield parameter, stimuli[column] == position, placeholder


def _penalty(**values: Any) -> np.ndarray:
    """Terms whose squares add up to `PENALTY` × Σ 1/σ²."""
    sigmas = as_array([np.atleast_1d(values[sigma.name]) for sigma in ALL_SIGMAS])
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
    if name not in KINDS:
        raise InputError(f"{name!r} is not an audiovisual model. Choose from {', '.join(KINDS)}.")
    response = Counts(responses)
    labels = response.options.labels
    combine, fused_timings, description = KINDS[name]
    first, *widths = parameters.category_parameters(labels)
    listener = _Listener(combine, tuple(w.name for w in widths), AXIS_END if cut else np.inf)
    senses = (*MEANS["audio"], *MEANS["visual"], *ALL_SIGMAS)
    binding = BINDING[combine][0][fused_timings:]
    return Model(
        name,
        listener.predict,
        parameters=(*senses, *binding, first, *widths, parameters.LAPSE),
        columns=STIMULUS,
        description=description,
        source="Lindborg & Andersen, 2021",
        response=response,
        rules=STIMULUS_RULES,
        design=design,
        encode=partial(_encode, response),
        limits=listener.limits,
        place_starts=listener.place_starts,
        penalty=_penalty,
        diagnose=_diagnose,
        derived=listener.derived,
        cost=15 * len(labels),
    )


def unused_parameters(model: Model, design: pd.DataFrame) -> dict[str, float]:
    """The parameters that no trial of a design depends on, with values to pass as `fixed`."""
    return {
        parameter.name: placeholder
        for parameter, used, placeholder in _uses(encode_design(design))
        if parameter in model.parameters and not used.any()
    }


def even_boundaries(model: Model, first: Any, last: Any) -> dict[str, Any]:
    """The parameters that space a model's boundaries evenly, from `first` to `last`."""
    widths = [p.name for p in model.parameters if p.name.startswith("width_")]
    return {"boundary_1": first} | {name: (last - first) / len(widths) for name in widths}
