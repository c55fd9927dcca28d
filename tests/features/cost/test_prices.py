"""Test the list prices of GitHub's hosted runners."""

import pytest

from bot.features.cost.prices import runner_for


@pytest.mark.parametrize(
    ("labels", "price", "standard"),
    [
        ("ubuntu-slim", 0.002, True),
        ("ubuntu-latest ubuntu-22.04 ubuntu-26.04", 0.006, True),
        ("ubuntu-24.04-arm ubuntu-26.04-arm", 0.005, True),
        ("windows-latest windows-2022 windows-2025-vs2026", 0.010, True),
        ("windows-11-arm windows-11-vs2026-arm", 0.010, True),
        ("macos-latest macos-26 macos-15-intel xcode-27", 0.062, True),
        ("macos-latest-large macos-26-large", 0.077, False),
        ("macos-latest-xlarge macos-26-xlarge xcode-27-xlarge", 0.102, False),
    ],
)
def test_each_of_githubs_own_labels_has_its_list_price(labels, price, standard):
    runners = [runner_for([label], {}) for label in labels.split()]

    assert {(runner.price, runner.standard) for runner in runners} == {(price, standard)}
