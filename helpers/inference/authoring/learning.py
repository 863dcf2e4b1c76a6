"""Learning models: three small rules give a simulator, a likelihood and regressors."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from helpers.errors import InputError
from helpers.inference.core.calling import as_array
from helpers.inference.core.model import Model
from helpers.inference.core.parameter import Parameter
from helpers.inference.core.responses import Binary, Categorical, Response
from helpers.inference.core.responses.options import Options
from helpers.tables.columns import Column

from .assembly import (
    PEOPLE,
    TRIALS,
    assemble,
    check_shape,
    columns_for,
    made_up,
    one_rule,
    response_on,
    try_out,
)
from .learner import Learner
from .rules import ResponseRule, UserFunction, asked_for
from .sequences import histories, rewards
from .sequences.arms import Arms
from .stepping import State, Stepper, as_state
from .tasks import Bandit, Task

BANDIT = Bandit()


def learning_model(
    name: str,
    parameters: Sequence[Parameter],
    *,
    start: State | Callable[..., State],
    update: Callable[..., State],
    log_odds: Callable[..., Any] | None = None,
    probability: Callable[..., Any] | None = None,
    predict: Callable[..., Any] | None = None,
    response: Response | None = None,
    task: Task | None = BANDIT,
    columns: Sequence[Column] = (),
    **options: Any,
) -> Model:
    """Make a model of learning from rules for a single trial.

    Each rule names what it needs as arguments: parameters, entries of the state, and columns. These
    are arrays that hold many people at once, so use `np.where` in place of `if`. A vector has its
    entries on the first axis: `values[0]` is the first, and `values.sum(axis=0)` adds them up.

    The model also reads the optional columns `trial`, `restart_by` and `cue`. Each cue has a state
    of its own, unless a rule asks for `cue`, which then means whatever that rule makes of it.

    Args:
        name: The model's name.
        parameters: Its parameters.
        start: The state before the first trial, such as `{"value_a": 0, "value_b": 0}` or
            `{"values": [0, 0, 0]}`; or a function that returns it, which may ask for parameters
            and for the number of `options`.
        update: Returns the whole state after a trial. It may also ask for `reward`, and for
            `chosen`, a vector that is 1 for the option taken and 0 for the rest. With two options,
            those are also `chose_a` and `chose_b`. Anything else that it returns, such as a
            prediction error, appears in `latent_values`. A missed trial changes nothing.
        log_odds: The choice rule, as the log odds of choosing A, or a vector with each option's.
        probability: The same as probabilities.
        predict: The same as a dict of what the response needs. Give one of these three.
        response: A choice between two labels by default, or any other, as in `choice_model`.
        task: What turns a response into a `reward` in a simulation. By default, each option pays by
            a design's column `probability_<option>` or `mean_<option>`. Give a `Task` of your own,
            or None if the columns that the update reads do not depend on the response.
        columns: As in `choice_model`.
        options: Passed to `Model`.
    """
    function, gives = one_rule(log_odds=log_odds, probability=probability, predict=predict)
    response = response_on(response or Binary(histories.CHOICE), columns)
    begin = start if callable(start) else lambda: start
    everything = (*response.parameters, *parameters)
    outcomes = [c for c in (task.outcomes if task else ()) if c.name not in _names(columns)]
    declared = [c for c in (*outcomes, *columns) if c.name not in _names(response.columns)]

    after = [*response.actions(made_up((), (), response)), *_names(task.outcomes if task else ())]
    before = [name for name in _names([*everything, *declared]) if name not in after]
    start_names = asked_for(begin, before)
    depths, count = _first_state(begin, start_names, everything, response)
    if twice := [name for name in depths if name in before + after]:
        raise InputError(f"The name {twice[0]!r} has two meanings in this model. Rename one.")
    if response.options.count is None and "options" not in start_names:
        response = response.changed(options=Options(count))
    elif isinstance(response, Categorical) and response.options.count is None:
        response = Arms(response.names[0])

    respond_names = asked_for(function, [*depths, *before])
    if early := [name for name in start_names + respond_names if name in after]:
        raise InputError(
            f"The choice rule asks for {early[0]!r}, which comes only after the choice."
        )
    update_names = asked_for(update, [*depths, *before, *after])
    used = start_names + respond_names + update_names
    known = [*depths, *before, *after, "options", *_names(response.columns)]
    inputs = columns_for(used, known, declared)
    taken = [*_names([*inputs, *everything]), *depths]
    sequence = tuple(column for column in histories.COLUMNS if column.name not in taken)
    learner = Learner(
        Stepper(
            UserFunction(begin, tuple(start_names)),
            UserFunction(update, tuple(update_names)),
            depths,
        ),
        ResponseRule(UserFunction(function, tuple(respond_names)), gives),
        tuple(inputs),
        histories.Histories(sequence),
        response,
        task,
    )

    trials = made_up(everything, inputs, response)
    trials[histories.HISTORY] = np.zeros((PEOPLE, TRIALS), dtype=int)
    with np.errstate(all="ignore"):
        output = try_out(lambda values: learner.latent(**values), trials)
    learner = replace(learner, linear=_is_linear(learner, trials))
    read = (*response.columns, *inputs, *sequence, *[rewards.CODING] * learner.rewarded)
    offered = [column for column in read if column.name not in after and not column.response]
    defaults = {"starts": 5, "cost": 0.5, **response.search}
    learns = {
        "design_columns": tuple(offered),
        "sample": learner.sample,
        "arrange": learner.arrange,
        "question": learner.question,
        "encode": learner.encode,
        "latent": learner.latent,
        "sequential": True,
    }
    supplied = {name: value for name, value in output.items() if name not in depths}
    model = assemble(
        name,
        learner,
        parameters,
        read,
        response,
        used=[*used, *_names(parameters)],
        output=supplied,
        rule=function,
        options=defaults | learns | options,
    )
    check_shape(model, output, trials)
    return model


def _names(things: Sequence[Column | Parameter]) -> list[str]:
    return [thing.name for thing in things]


def _is_linear(learner: Learner, trials: dict[str, Any]) -> bool:
    """Some rules are linear only for wins and losses, which are the usual rewards."""
    rounded = {"reward": trials["reward"].round()} if learner.rewarded else {}
    return learner.stepper.solve(learner.given(trials | rounded)) is not None


def _first_state(
    start: Callable[..., State],
    names: list[str],
    parameters: Sequence[Parameter],
    response: Response,
) -> tuple[dict[str, int], int]:
    """How many axes of its own each entry of the state has, and how long its first vector is."""
    given: dict[str, Any] = dict.fromkeys(names, 1.0) | {"options": response.options.count or 3}
    given |= {p.name: p.to_natural(p.span.mean()) for p in parameters}
    state = as_state(UserFunction(start, tuple(names))(given, ()), (), "start")
    shapes = {name: np.squeeze(as_array(value)).shape for name, value in state.items()}
    lengths = [shape[0] for shape in shapes.values() if shape]
    return {name: len(shape) for name, shape in shapes.items()}, next(iter(lengths), 2)
