"""Lists what each kind of edit may change. Any other edit may only add lines that are harmless."""

from collections.abc import Mapping

from msgspec import Struct

from bot.features.advice.recommendation import Recommendation


class _Allowance(Struct, frozen=True):
    """Keys of a job or a workflow, as dotted paths. A key includes everything under it."""

    rewrites: tuple[str, ...] = ()
    trades: tuple[str, ...] = ()
    """The keys that change what runs, or where. The item must declare a trade-off."""


_CACHE_KEYS = ("steps.with.key", "steps.with.restore-keys", "steps.with.path", "steps.with.save-if")
_ALLOWANCES: Mapping[str, _Allowance] = {
    "cancel_superseded": _Allowance(trades=("concurrency",)),
    "duplicate_trigger": _Allowance(trades=("on",)),
    "repeat_after_queue": _Allowance(trades=("on", "if")),
    "idle_schedule": _Allowance(trades=("on", "if")),
    "path_filter": _Allowance(trades=("on", "if")),
    "stop_early": _Allowance(trades=("strategy.fail-fast",)),
    "smaller_matrix": _Allowance(trades=("strategy.matrix",)),
    "cheaper_runner": _Allowance(trades=("strategy.matrix", "runs-on")),
    "faster_runner": _Allowance(rewrites=("runs-on",)),
    "split": _Allowance(rewrites=("strategy.matrix.shard",)),
    "merge_short_jobs": _Allowance(rewrites=("strategy", "timeout-minutes")),
    "cache_miss": _Allowance(rewrites=_CACHE_KEYS),
    "slow_setup": _Allowance(rewrites=("steps.with.fetch-depth",)),
}


def allowed_keys(recommendation: Recommendation) -> tuple[str, ...]:
    """Return the YAML keys that a recommendation's edits may change."""
    allowance = _ALLOWANCES.get(recommendation.kind, _Allowance())
    return allowance.rewrites + allowance.trades if recommendation.tradeoff else allowance.rewrites


def is_under(key: str, parents: tuple[str, ...]) -> bool:
    """Return whether a dotted key is one of `parents`, or is nested in one of them."""
    return any(key == parent or key.startswith(f"{parent}.") for parent in parents)
