"""The message about an incident: several workflows that failed for one outside reason."""

from collections import Counter
from collections.abc import Mapping, Sequence

from bot.features.failures.view_failure import add_repo_to_title
from bot.model.durations import MINUTE, format_rough
from bot.model.messages import IncidentFailure
from bot.report.fitting import one_line, truncate
from bot.report.report import Report, Row, aside, link, pluralize, row, section

_MAX_ROWS = 15
_ENDING_LABELS = {
    "": ("❌", None),
    "broke": ("❌", "now fails for another reason"),
    "recovered": ("✅", "recovered"),
}


def incident_report(failures: Sequence[IncidentFailure], repo_names: Mapping[int, str]) -> Report:
    endings = Counter(failure.ending for failure in failures)
    workflows = pluralize(len({failure.notice.workflow_id for failure in failures}), "workflow")
    times = [failure.notice.finished_at for failure in failures]
    name, *others = repo_names.values()
    span = format_rough(max(MINUTE, max(times) - min(times)))
    where = f"{len(repo_names):,} repositories" if others else name
    still_red = endings[""]
    tally = (still_red, "still red"), (endings["recovered"], "recovered")
    facts = f"In {where} within {span}", *(f"{count:,} {label}" for count, label in tally if count)
    reasons = Counter(
        failure.reason for failure in failures if failure.reason and not failure.ending
    )
    rows = (
        _incident_failure_row(failure, repo_names)
        for failure in sorted(failures, key=lambda failure: failure.ending)
    )
    if failures[0].signature:
        ongoing = f"⚠️ Probably one incident: {workflows} failed in the same way"
        over = f"✅ The incident seems to be over: it hit {workflows}"
    else:
        ongoing = f"⚠️ Probably an infrastructure incident: {workflows} failed"
        over = f"✅ The infrastructure incident seems to be over: it hit {workflows}"
    return Report(
        ongoing if still_red else over,
        subtitle=" · ".join(facts),
        sections=(
            section(
                "", [row(lines=[reason for reason, _ in reasons.most_common(3)])] if reasons else []
            ),
            section("", rows, _MAX_ROWS),
        ),
        notes=("Laptime keeps this message up to date." if still_red else "",),
        tone="bad" if still_red else "good",
    )


def _incident_failure_row(failure: IncidentFailure, repo_names: Mapping[int, str]) -> Row:
    notice = failure.notice
    icon, label = _ENDING_LABELS[failure.ending]
    return row(
        add_repo_to_title(
            f"{icon} {truncate(one_line(notice.workflow), 40)} ", repo_names[notice.repo_id]
        ),
        link(f"#{notice.number}", notice.url),
        aside(label),
    )
