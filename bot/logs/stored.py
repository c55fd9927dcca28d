"""Mask a stored excerpt again, because an older release may have recognised fewer secrets."""

from collections import Counter
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from bot.logs.masking import mask
from bot.model.excerpt import MAX_LINE_LENGTH, Excerpt, FailedStep, FailedTest
from bot.model.failure import Flake


def remask(excerpt: Excerpt) -> Excerpt:
    """Apply the current masking rules to every string of an excerpt."""
    return replace(
        excerpt,
        lines=tuple(_remask_lines(excerpt.lines)),
        reason=excerpt.reason and _remask_text(excerpt.reason),
        more_lines=tuple(_remask_lines(excerpt.more_lines)),
        tests=tuple(map(_remask_text, excerpt.tests)),
        signature=remask_signature(excerpt.signature),
        step=excerpt.step and _remask_text(excerpt.step),
        failed_steps=tuple(map(_remask_step, excerpt.failed_steps)),
    )


def remask_flake(flake: Flake) -> Flake:
    signature = remask_signature(flake.signature)
    return replace(flake, signature=signature, tests=tuple(map(_remask_test, flake.tests)))


def remask_signature(signature: Sequence[str]) -> tuple[str, ...]:
    """Mask a signature's parts, and number those that become equal so that none is lost."""
    seen: Counter[str] = Counter()
    parts = []
    for part in map(_remask_text, signature):
        seen[part] += 1
        parts.append(part if seen[part] == 1 else f"{part} ({seen[part]})")
    return tuple(parts)


def _remask_step(step: FailedStep) -> FailedStep:
    return replace(
        step,
        heading=step.heading and _remask_text(step.heading),
        reason=step.reason and _remask_text(step.reason),
        tests=tuple(map(_remask_test, step.tests)),
        signature=remask_signature(step.signature),
        measurements=tuple(
            replace(measurement, name=_remask_text(measurement.name))
            for measurement in step.measurements
        ),
    )


def _remask_test(test: FailedTest) -> FailedTest:
    return replace(test, id=_remask_text(test.id), name=_remask_text(test.name))


def _remask_text(text: str) -> str:
    return mask(text)[:MAX_LINE_LENGTH]


def _remask_lines(lines: Sequence[str]) -> Iterator[str]:
    """Mask stored lines.

    The second piece of a long line is dropped if the first had a secret, since it may repeat the
    secret without its name.
    """
    cut_line_had_secret = False
    for line in lines:
        masked = _remask_text(line)
        if not (cut_line_had_secret and line.startswith("…")):
            yield masked
        cut_line_had_secret = line.endswith("…") and masked != line
