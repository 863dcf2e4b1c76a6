"""A choice between two options."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit, logit, xlogy

from helpers.inference.core import flags
from helpers.inference.core.calling import PERSON, SCORED, Arrays, Named
from helpers.tables.columns import Column

from .base import Response, Terms, beats, luck, needed
from .columns import as_response

SIGN = "(sign)"  # +1 where the option coded 1 was taken, −1 for the other, 0 if not scored
LEAST_PROBABLE = 1e-15  # stands in for a probability of 0, whose log the search could not use


class Binary(Response):
    """A choice between two options. The model gives the log odds that it is 1.

    In a dict, that is called `log_odds`; or give its `probability`.

    Args:
        column: The column that holds the choice.
    """

    kind, returns, exact = "choice", "log_odds", True

    def __init__(self, column: str | Column = "choice") -> None:
        meaning = "1 = the option predicted, 0 = the other option"
        self.columns = (as_response(column, description=meaning, kind="binary"),)

    def read(self, output: Named, inputs: Named) -> np.ndarray:
        if needed(output, "log_odds", "probability") == "log_odds":
            return output["log_odds"]
        return logit(np.clip(output["probability"], LEAST_PROBABLE, 1 - LEAST_PROBABLE))

    def prepare(self, data: Arrays) -> Arrays:
        return {SIGN: np.where(data[SCORED], 2 * data[self.columns[0].name] - 1, 0.0)}

    def log_likelihood(self, prediction: np.ndarray, data: Arrays) -> np.ndarray:
        return self._score(prediction, data)[0]

    def terms(self, prediction: np.ndarray, data: Arrays) -> Terms:
        log_likelihood, odds_against = self._score(prediction, data)
        p_chosen = 1 / (1 + odds_against)
        slope = odds_against * p_chosen * data[SIGN]
        return log_likelihood, slope, np.abs(slope) * p_chosen

    def _score(self, prediction: np.ndarray, data: Arrays) -> tuple[np.ndarray, np.ndarray]:
        """The log-likelihood, −log(1 + e^z), and e^z, which is the odds against the choice."""
        # log(1 + e^z) is z to the last bit past 40, so clipping loses nothing, and is quick.
        against = prediction * -data[SIGN]
        odds = np.exp(against.clip(-40, 40))
        return np.maximum(np.log1p(odds), against) * -data[SCORED], odds

    def probability(self, prediction: np.ndarray) -> np.ndarray:
        return expit(prediction)

    def draw(self, output: Named, inputs: Named, rng: np.random.Generator) -> Arrays:
        p = self.probability(self.read(output, inputs))
        return {self.columns[0].name: 1 * (luck(inputs, rng, len(inputs[PERSON])) < p)}

    def diagnose(
        self, prediction: np.ndarray, data: Arrays, n_free: int, typical: Callable[[], np.ndarray]
    ) -> dict[flags.Flag, np.ndarray]:
        n, ones = data[SCORED].sum(-1), (data[SIGN] > 0).sum(-1)
        model = self.log_likelihood(prediction, data).sum(-1)
        # Someone guesses if the model beats neither a coin with their own bias nor a fair one.
        biased_coin = xlogy(ones, ones / n) + xlogy(n - ones, 1 - ones / n)
        unexplained = ~beats(model - biased_coin, n_free - 1)
        guessing = unexplained & ~beats(model - n * np.log(0.5), n_free)
        # A model beats a fair coin on reversed choices too, if they lean to one side.
        guessing |= unexplained & _runs_against(typical(), data)
        one_option = (ones == 0) | (ones == n)
        all_predicted = (prediction * data[SIGN] > 0).sum(-1) == n
        return {
            flags.ONE_OPTION: one_option,
            flags.CONSISTENT: all_predicted & ~one_option & (n_free > 0),
            flags.CHANCE: guessing,
        }

    def describe(self, prediction: np.ndarray) -> Arrays:
        words = self.columns[0].labels
        option = "a" if self.labelled else words[1] if words and words[1].isidentifier() else "1"
        return {f"p_{option}": self.probability(prediction)}


def _runs_against(log_odds: np.ndarray, data: Arrays) -> np.ndarray:
    """Whether the choices correlate with a prediction negatively, by over three standard errors."""
    scored = data[SCORED]
    n = scored.sum(-1)

    def centred(values: np.ndarray) -> np.ndarray:
        return (values - np.average(values, -1, scored, keepdims=True)) * scored

    p, choice = centred(expit(log_odds)), centred(data[SIGN])
    correlation = (p * choice).sum(-1) / np.sqrt((p**2).sum(-1) * (choice**2).sum(-1))
    return correlation * np.sqrt(n) < -3
