"""The normal distribution function."""

from typing import Any

from scipy.special import ndtr


def normal_cdf(z: Any) -> Any:
    """Φ(z), which is `scipy.special.ndtr`. In a long job, a model that uses either is compiled."""
    return ndtr(z)
