"""Reversal learning: which of two options pays more often, when the answer keeps changing?"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from helpers.errors import InputError
from helpers.inference.authoring.learning import State, learning_model
from helpers.inference.authoring.sequences.arms import OWN_LABELS
from helpers.inference.core.flags import Flag
from helpers.inference.core.model import Model
from helpers.inference.core.parameter import Parameter
from helpers.models.shared.arguments import check_count
from helpers.models.shared.utility import largest
from helpers.tables.columns import Rule
from helpers.tables.rows import codes
from helpers.tables.validation import MAX_ROWS

LEARNING_RATE = Parameter(
    "learning_rate", 0, 1, "ε: the share of a prediction error that is learnt", typical=(0.1, 0.8)
)
INVERSE_TEMPERATURE = Parameter(
    "inverse_temperature",
    0.001,
    50,
    "β: how strongly values drive choice, per unit of reward",
    typical=(2, 10),
    log=True,
)
REWARD_SENSITIVITY = replace(
    INVERSE_TEMPERATURE, name="reward_sensitivity", description="ρ: what a unit of reward is worth"
)
GAIN_RATE = replace(
    LEARNING_RATE, name="learning_rate_gain", description="ε after a better outcome than expected"
)
LOSS_RATE = replace(
    LEARNING_RATE, name="learning_rate_loss", description="ε after a worse outcome than expected"
)
PERSEVERATION = Parameter(
    "perseveration", -10, 10, "the bonus for repeating a choice, in log odds", typical=(-0.5, 1.5)
)
WIN_STAY = Parameter("win_stay", 0, 1, "P(same choice) after a win", typical=(0.6, 0.95))
LOSE_SHIFT = Parameter("lose_shift", 0, 1, "P(other choice) after a loss", typical=(0.3, 0.9))
# Its bounds are in units of the largest reward.
INITIAL_VALUE = Parameter(
    "initial_value",
    -1,
    1,
    "V₀: the first value of every option",
    typical=(0, 1),
    fixed=0.0,
    allowed=(-np.inf, np.inf),
)
INITIAL_VALUES = tuple(
    replace(INITIAL_VALUE, name=f"initial_{x.lower()}", description=f"V₀: the first value of {x}")
    for x in "AB"
)
FAR_START = Flag(
    "values start at 0, far from every reward",
    "The model then expects the first option tried to look far better, or worse, than the rest, "
    "which distorts the learning rate. Fix the initial values near a typical reward, or free them.",
)


def _more_options(trials: pd.DataFrame) -> np.ndarray:
    """Labels beyond the first two, if they are too common to be slips or missed trials."""
    choice = codes(trials["choice"])
    counts = np.bincount(choice[choice >= 0])
    common = len(counts) > 2 and np.sort(counts)[:-2].sum() > 0.15 * len(choice)
    return (choice >= 2) & common


TWO_OPTIONS = Rule(
    "choice",
    _more_options,
    "is a third label, but the model has two options. If more were on offer together, use "
    "rl-bandit. If a label marks missed trials, declare it with --missing or "
    f"read_trials(missing=). {OWN_LABELS}",
)


def design(
    trials: int = 240,
    block: int | Sequence[int] = 30,
    probabilities: Sequence[tuple[float, float]] = ((0.5, 0.75), (0.75, 0.25)),
    rewards: tuple[float, float] = (0, 1),
) -> pd.DataFrame:
    """A reversal task. Any table with `probability_a` and `probability_b` is a design too.

    Args:
        trials: How many trials there are.
        block: Trials between reversals: one number, or a list that is used in turn.
        probabilities: The chances that (A, B) win, a pair for each block, used in turn.
        rewards: What a loss and a win pay, such as `(-1, 1)`.
    """
    lengths, pairs, pays = map(_numbers, (block, probabilities, rewards))
    trials = check_count("trials", trials, 1, MAX_ROWS)
    lengths = lengths.clip(max=trials)  # a longer block never ends
    if lengths.ndim != 1 or not lengths.size or ((lengths < 1) | (lengths % 1 != 0)).any():
        raise InputError("block must be a whole number of trials, 1 or more, or a list of them.")
    if pairs.ndim != 2 or pairs.shape[1] != 2 or not ((pairs >= 0) & (pairs <= 1)).all():
        raise InputError("probabilities must be pairs from 0 to 1, as in [(0.8, 0.2), (0.2, 0.8)].")
    if pays.shape != (2,) or not pays[0] < pays[1]:
        raise InputError("rewards must be (loss, win), with the loss lower, such as (-1, 1).")
    trial = np.arange(trials)
    cycles, within = np.divmod(trial, int(lengths.sum()))
    number = cycles * len(lengths) + np.searchsorted(lengths.cumsum(), within, side="right")
    chance_a, chance_b = pairs[number % len(pairs)].T
    return pd.DataFrame(
        {"trial": trial + 1, "block": number + 1, "probability_a": chance_a}
    ).assign(probability_b=chance_b, loss=rewards[0], win=rewards[1])


def _numbers(given: Any) -> np.ndarray:
    """An array, or NaN if it cannot be one, which then fails its check."""
    try:
        return np.array(given, float, ndmin=1)
    except (TypeError, ValueError):
        return np.array([np.nan])


def first_values(initial_a: Any, initial_b: Any) -> State:
    return {"value_a": initial_a, "value_b": initial_b}


def _softmax(value_a: Any, value_b: Any, inverse_temperature: Any) -> Any:
    return inverse_temperature * (value_a - value_b)


def _difference(value_a: Any, value_b: Any) -> Any:
    return value_a - value_b


def delta_rule(value_a: Any, value_b: Any, chose_a: Any, reward: Any, learning_rate: Any) -> State:
    error = reward - np.where(chose_a, value_a, value_b)
    change = learning_rate * error
    change_a = chose_a * change
    return {
        "value_a": value_a + change_a,
        "value_b": value_b + (change - change_a),
        "prediction_error": error,
    }


def _scaled_reward(
    value_a: Any,
    value_b: Any,
    chose_a: Any,
    reward: Any,
    learning_rate: Any,
    reward_sensitivity: Any,
) -> State:
    return delta_rule(value_a, value_b, chose_a, reward_sensitivity * reward, learning_rate)


def _two_rates(
    value_a: Any,
    value_b: Any,
    chose_a: Any,
    reward: Any,
    learning_rate_gain: Any,
    learning_rate_loss: Any,
) -> State:
    # A gain beats the expectation, so a loss may be coded as 0 or as −1.
    gain = reward > np.where(chose_a, value_a, value_b)
    rate = np.where(gain, learning_rate_gain, learning_rate_loss)
    return delta_rule(value_a, value_b, chose_a, reward, rate)


def _sticky_start(initial_a: Any, initial_b: Any) -> State:
    # last_choice is 1 for A, −1 for B, and 0 before the first choice.
    return {**first_values(initial_a, initial_b), "last_choice": 0}


def _sticky_softmax(
    value_a: Any, value_b: Any, last_choice: Any, inverse_temperature: Any, perseveration: Any
) -> Any:
    return _softmax(value_a, value_b, inverse_temperature) + perseveration * last_choice


def _sticky_update(
    value_a: Any, value_b: Any, chose_a: Any, chose_b: Any, reward: Any, learning_rate: Any
) -> State:
    learnt = delta_rule(value_a, value_b, chose_a, reward, learning_rate)
    return {**learnt, "last_choice": chose_a - chose_b}


def _stay_or_shift(last_choice: Any, last_won: Any, win_stay: Any, lose_shift: Any) -> Any:
    return 0.5 + last_choice * (np.where(last_won, win_stay, 1 - lose_shift) - 0.5)


def _remember(chose_a: Any, chose_b: Any, reward: Any) -> State:
    return {"last_choice": chose_a - chose_b, "last_won": reward > 0}


def spread_rates(**starts: Any) -> dict[str, np.ndarray]:
    """Starts that cover every learning rate, most densely near 0.

    Someone who sticks to one option can have a second optimum, with very slow learning and a
    large β.
    """
    rates = (rate for rate in (LEARNING_RATE, GAIN_RATE, LOSS_RATE) if rate.name in starts)
    return {rate.name: np.interp(starts[rate.name], rate.span, (0, 1)) ** 3 for rate in rates}


def far_start(
    reward: np.ndarray, scored: np.ndarray, initial_a: Any = 0.0, initial_value: Any = 0.0
) -> dict[Flag, np.ndarray]:
    """Rewards such as points, which all lie to one side of 0, and three SDs from it on average."""
    reward, count = np.where(scored, reward, 0), scored.sum(-1).clip(1)
    mean = reward.sum(-1) / count
    variance = (scored * (reward - mean[..., None]) ** 2).sum(-1) / count
    one_sided = np.abs(np.sign(reward).sum(-1)) == count
    # Someone who won every time has no spread, and may still have been playing for 0 or 1.
    far = one_sided & (variance > 1e-12 * mean**2) & (mean**2 > 9 * variance)
    return {FAR_START: far & np.atleast_1d((initial_a == 0) & (initial_value == 0)).all(-1)}


def _values_in_rewards(reward: np.ndarray) -> dict[str, np.ndarray]:
    """β is per unit of reward, so its search follows the size of a person's rewards."""
    size = largest(reward)
    return {"inverse_temperature": 1 / size, "initial_a": size, "initial_b": size}


def _values_in_log_odds(reward: np.ndarray) -> dict[str, np.ndarray]:
    return {"reward_sensitivity": 1 / largest(reward)}


def _learner(name: str, description: str, parameters: Sequence[Parameter], **changes: Any) -> Model:
    """rl-softmax, with some `changes`."""
    usual: dict[str, Any] = {
        "start": first_values,
        "log_odds": _softmax,
        "update": delta_rule,
        "design": design,
        "units": _values_in_rewards,
        "place_starts": spread_rates,
        "diagnose": far_start,
        "rules": (TWO_OPTIONS,),
    }
    return learning_model(name, parameters, description=description, **usual | changes)


def _sensitive_learner(name: str, description: str, initial: tuple[float, float]) -> Model:
    """Its values are log odds, whatever the size of the rewards."""
    pairs = zip(INITIAL_VALUES, initial, strict=True)
    values = [replace(parameter, low=-50, high=50, fixed=value) for parameter, value in pairs]
    return _learner(
        name,
        description,
        (LEARNING_RATE, REWARD_SENSITIVITY, *values),
        log_odds=_difference,
        update=_scaled_reward,
        units=_values_in_log_odds,
    )


softmax = _learner(
    "rl-softmax",
    "Reinforcement learning: V += ε(r − V), and P(A) = logistic(β(V_A − V_B)).",
    (LEARNING_RATE, INVERSE_TEMPERATURE, *INITIAL_VALUES),
)
sensitivity = _sensitive_learner(
    "rl-sensitivity",
    "Reinforcement learning: V += ε(ρr − V), and P(A) = logistic(V_A − V_B).",
    initial=(0.0, 0.0),
)
initial_values = _sensitive_learner(
    "rl-initial-values",
    "As rl-sensitivity, but the values of A and B start at 0.3 and 0.1.",
    initial=(0.3, 0.1),
)
dual_rates = _learner(
    "rl-dual-rates",
    "As rl-softmax, with one learning rate for gains and another for losses.",
    (GAIN_RATE, LOSS_RATE, INVERSE_TEMPERATURE, *INITIAL_VALUES),
    update=_two_rates,
)
perseveration = _learner(
    "rl-perseveration",
    "As rl-softmax, with a bonus for repeating the last choice.",
    (LEARNING_RATE, INVERSE_TEMPERATURE, PERSEVERATION, *INITIAL_VALUES),
    start=_sticky_start,
    log_odds=_sticky_softmax,
    update=_sticky_update,
)
win_stay_lose_shift = learning_model(
    "win-stay-lose-shift",
    (WIN_STAY, LOSE_SHIFT),
    start={"last_choice": 0, "last_won": 0},
    probability=_stay_or_shift,
    update=_remember,
    description="No values: tend to stay after a reward above 0, and to shift after any other.",
    design=design,
    rules=(TWO_OPTIONS,),
    starts=1,
)

MODELS = (softmax, sensitivity, initial_values, dual_rates, perseveration, win_stay_lose_shift)
