"""The Models page, as plain Markdown made from the models themselves."""

import re
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import nbformat
import numpy as np
import pandas as pd

from helpers.display.templates import render
from helpers.inference.core.model import Model
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.simulation import draw_people, simulate
from helpers.inference.core.study import Study
from helpers.inference.search.problem import Problem
from helpers.models import TOPICS

from .notebooks import CASE_STUDY

VARIES = "a limit set by the person's trials"


@cache
def model_reference(sources: Path) -> str:
    """Each model's command, chapter, columns and parameters. `sources` holds `_toc.yml`."""
    entries, chapters = [], _chapters(sources)
    for topic in TOPICS:
        module = import_module(f"helpers.models.{topic}")
        for model in module.MODELS:
            chapter = _first_to_use(chapters, module, model)
            entries.append({"model": model, "chapter": chapter, "search": search_ranges(model)})
    return render("model_reference.md", entries=entries)


def search_ranges(model: Model) -> dict[str, str]:
    """In words, where a fit to the model's standard design searches for each parameter."""
    trials = simulate(model, model.design(), draw_people(model, 3, seed=1), 2)  # type: ignore[misc]
    return {parameter.name: _range(model, trials, parameter) for parameter in model.parameters}


def _range(model: Model, trials: pd.DataFrame, parameter: Parameter) -> str:
    problem = Problem(Study(model, trials), free=parameter.name)
    column = problem.free.index(parameter)
    boxes = [[batch.low[:, column], batch.high[:, column]] for batch in problem.objectives()]
    lows, highs = parameter.to_natural(np.hstack(boxes))
    low, high = _limit(lows), _limit(highs)
    span = "limits set by the person's trials" if low == high == VARIES else f"{low} to {high}"
    return span + (", on a log scale" if parameter.log else "")


def _limit(each_persons: np.ndarray) -> str:
    if not np.allclose(each_persons, each_persons[0], atol=0):
        return VARIES
    rounded = float(f"{each_persons[0]:.3g}")
    return f"{rounded:g}"  # 1000, where the line above has 1e+03


def _chapters(sources: Path) -> dict[str, str]:
    """Each chapter's code, under a link to it, in the order of the contents."""
    chapters = {}
    for name in re.findall(r"file: book/(\S+)", (sources / "_toc.yml").read_text("utf-8")):
        path = sources / f"book/{name}.ipynb"
        if path.exists() and not path.match(CASE_STUDY):
            cells = nbformat.read(path, 4).cells
            title = cells[0].source.splitlines()[0].removeprefix("# ")
            code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
            chapters[f"[{title}](../{name}.ipynb)"] = code
    return chapters


def _first_to_use(chapters: dict[str, str], module: ModuleType, model: Model) -> str:
    """The first chapter whose code names the model, or failing that its topic."""
    topic = module.__name__.rpartition(".")[2]
    variables = [name for name, value in vars(module).items() if value is model]
    spellings = [f'"{model.name}"', *(rf"{topic}\.{name}\b" for name in variables)]
    for pattern in ("|".join(spellings), rf"{topic}\."):
        for link, code in chapters.items():
            if re.search(pattern, code):
                return link
    return ""
