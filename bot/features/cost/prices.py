"""GitHub's list prices for hosted runners, in US dollars a minute."""

import re
from collections.abc import Mapping, Sequence

from msgspec import Struct

from bot.model.runner_labels import normalize_label

PRICES_AS_OF = "2026-01-01"

_STANDARD_RUNNER_PRICES = (
    (r"ubuntu-slim", 0.002),
    (r"ubuntu-(latest|\d\d\.04)", 0.006),
    (r"ubuntu-\d\d\.04-arm", 0.005),
    (r"windows-(latest|20\d\d|2025-vs2026|11-arm|11-vs2026-arm)", 0.010),
    (r"macos-(latest|\d\d|\d\d-intel)|xcode-\d\d", 0.062),
)
_LARGER_RUNNER_PRICES = (
    (r"macos-(latest|\d\d)-large", 0.077),
    (r"(macos-latest|macos-\d\d|xcode-\d\d)-xlarge", 0.102),
)


class Runner(Struct, frozen=True):
    label: str
    price: float | None = None
    """The price in US dollars a minute, or None if it is unknown."""
    standard: bool = False
    """Whether this is a standard GitHub runner, which is free in a public repository."""
    self_hosted: bool = False


def runner_for(labels: Sequence[str], custom_prices: Mapping[str, float]) -> Runner:
    """Find the runner and price for a job's labels.

    Only whole labels match, because `depot-ubuntu-24.04` is not a GitHub runner.
    """
    requested = [normalize_label(label) for label in labels]
    custom = {normalize_label(label): price for label, price in custom_prices.items()}
    for label in requested:
        if label in custom:
            return Runner(label, custom[label])
    if "self-hosted" in requested:
        return Runner("self-hosted", self_hosted=True)
    for label in requested:
        for pattern, price in (*_STANDARD_RUNNER_PRICES, *_LARGER_RUNNER_PRICES):
            if re.fullmatch(pattern, label):
                return Runner(label, price, standard=(pattern, price) in _STANDARD_RUNNER_PRICES)
    return Runner(", ".join(requested) or "no label")
