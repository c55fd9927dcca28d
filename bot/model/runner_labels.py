"""Remove the parts of a runner label that differ for every run or job."""

import re

_UNIQUE_PART = re.compile(
    r"""
      (?<=runs-on=) \d [^/,]*                    # RunsOn's routing key, with any suffix.
    | [0-9a-f]{8} (?:-[0-9a-f]{4}){3} -[0-9a-f]{12}
    | (?<=attempt[-_=:]) \d+ (?![a-z0-9])
    | (?: (?<=run) | (?<=job) | (?<=id) | (?<=(?:run|job|[-_]id)[-_=:])
        # With no such word before it, a date names an image and twelve digits an AWS account.
        | (?<![a-z0-9]) (?! 20\d\d[01]\d[0-3]\d (?!\d) | \d{12} (?!\d) )
      )
      \d{7,} (?:[-_]\d{1,3})* (?![a-z0-9])       # An ID, then any attempt or matrix index.
    """,
    re.VERBOSE,
)
WILDCARD = "*"


def normalize_label(label: str) -> str:
    """Lowercase a label, and replace any run ID, attempt, job ID or UUID in it with `*`."""
    return _UNIQUE_PART.sub(WILDCARD, label.lower())
