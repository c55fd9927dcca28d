"""Extract the quantities from a failure that reports a size, a coverage or a count of warnings.

Every number in such a message is kept. A limit is the same in two runs, so only the measured
value differs, and no rule needs to know which number that is.
"""

import re
from collections.abc import Iterator, Sequence

from bot.logs.masking import mask
from bot.logs.normalize import normalize
from bot.logs.roles import ERROR_ROLES, UNCLASSIFIED_ROLES, Entry, Role
from bot.model.excerpt import MAX_LINE_LENGTH, MAX_MEASUREMENTS, Measurement

_LAST_LINES = 6
_MAX_ERROR_LINES = 300
_MEASURED = (
    r"budget|\b(?:max)?size\b|exceed|threshold|coverage|covered|\blimit\b|\b(?:max|min)imum\b"
    r"|too (?:many|large|big|long|high|low|complex)|\b(?:larger|bigger|greater|less|more) than"
    r"|\b(?:over|above|below|grew|increased|decreased|dropped)\b[^.]{0,30}\d|\bscore\b"
    r"|\d (?:\w+ )?(?:warning|problem|violation|offense|issue|error|vulnerabilit)"
    r"|\b(?:regress|latency|baseline|slower|allowed)"
)
_SIZE_OR_COUNT = r"\d ?(?:[kmg]i?b|bytes)\b|(?<!\S)\d+ (?:[a-z]+ )?[a-z]{3,}s\b"
"""This makes a measurement only of an error's own line, because progress lines match it too."""
_WORK_DONE = (
    r"\b(?:checked|scanned|audited|inspected|linted|analy[sz]ed|on|after|in) \d[\d,.]*"
    r"|\b\d[\d,]* (?:\w+ )?(?:checked|scanned|inspected|linted|analy[sz]ed|passed|rules)\b"
)
"""How much a tool examined. That grows with the project, and does not make a failure worse."""
_NOT_MEASURED = r"time(?:d )?out|deadline|rate limit|retries"
_LOWER_IS_WORSE = r"coverage|(?<!un)covered|\bscore\b|\bminimum\b|at least|too low"
_QUANTITY = (
    r"(?<![\w.:/#(,-])(?P<by>by )?(?:\(|\+)?(?P<number>\d{1,15}+(?:,\d{3})*+(?:\.\d{1,9}+)?+)"
    r"(?: ?(?P<unit>[kmg]i?b|b|bytes|ms|s)\b)?(?![\w/-]|[.:,]\d)"
)
_UNIT_FACTORS = {
    "kb": 1e3,
    "mb": 1e6,
    "gb": 1e9,
    "kib": 2**10,
    "mib": 2**20,
    "gib": 2**30,
    "ms": 1e-3,
}


def find_measurements(entries: Sequence[Entry], *, has_tests: bool) -> tuple[Measurement, ...]:
    """List the quantities in a step's errors. Of several with one name, the worst is kept."""
    worst: dict[str, Measurement] = {}
    errors = [entry for entry in entries if _reports_failure(entry, has_tests)]
    for entry in reversed(errors[-_MAX_ERROR_LINES:]):
        for measurement in _parse_quantities(entry):
            if measurement.is_worse_than(worst.setdefault(measurement.name, measurement)):
                worst[measurement.name] = measurement
    return tuple(worst.values())[:MAX_MEASUREMENTS]


def _reports_failure(entry: Entry, has_tests: bool) -> bool:
    if entry.role in (*ERROR_ROLES, Role.TEST):
        return True
    # Beside failed tests, a coverage figure or a count of warnings is only information.
    is_near_end = entry.lines_from_end < _LAST_LINES
    return not has_tests and is_near_end and entry.role in (*UNCLASSIFIED_ROLES, Role.SUMMARY)


def _parse_quantities(entry: Entry) -> Iterator[Measurement]:
    text = entry.text[:400].lower()
    is_counted = entry.role in (Role.CAUSE, Role.ERROR) and re.search(_SIZE_OR_COUNT, text)
    if not (is_counted or re.search(_MEASURED, text)) or re.search(_NOT_MEASURED, text):
        return
    masked = mask(entry.text[:400])
    name = normalize(masked)[: MAX_LINE_LENGTH - 10]
    lower_is_worse = re.search(_LOWER_IS_WORSE, text)
    quantities = re.finditer(_QUANTITY, re.sub(_WORK_DONE, "", masked.lower()))
    for position, quantity in enumerate(quantities, 1):
        if entry.role is Role.SUMMARY and quantity["unit"]:
            continue  # A summary's only unit is that of the tool's running time.
        value = float(quantity["number"].replace(",", "")) * _UNIT_FACTORS.get(quantity["unit"], 1)
        # In "coverage dropped by 2%", a larger difference is worse.
        yield Measurement(f"{name} [{position}]", value, bool(quantity["by"]) or not lower_is_worse)
