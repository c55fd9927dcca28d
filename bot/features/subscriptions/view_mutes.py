"""The messages that start and end a mute."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from bot.features.failures.view_failure import add_repo_to_title
from bot.features.runs import view_run
from bot.model.durations import HOUR, format_rough
from bot.model.mutes import DEFAULT_MUTE_SECONDS, Mute
from bot.model.run import Run
from bot.report.fitting import one_line, truncate
from bot.report.report import Action, Report, aside, pluralize, row, section

_MAX_ROWS = 15


class StillBroken(NamedTuple):
    run: Run
    seconds: int


def with_mute_button(report: Report, run: Run) -> Report:
    label = (
        f"Mute {truncate(one_line(run.workflow), 20)} here for {format_rough(DEFAULT_MUTE_SECONDS)}"
    )
    ids = {"repo": run.repo_id, "workflow": run.workflow_id, "hours": DEFAULT_MUTE_SECONDS // HOUR}
    return replace(report, actions=(*report.actions, Action(label, "mute", ids)))


def muted_report(mute: Mute, muted_name: str, by: str, prefix: str) -> Report:
    """Confirm a mute. `muted_name` names the muted workflow, and is empty if all are muted."""
    subject = f"{muted_name} is muted here" if muted_name else "Laptime is muted here"
    return Report(
        f"🔕 {subject} for {format_rough(mute.until - mute.since)}",
        subtitle=f"By {by}" if by else "",
        notes=(f"Then one message says what is still broken. To end it now: {prefix} mute off",),
        data={"mutes": [mute_data(mute)]},
    )


def unmuted_report(mutes: Sequence[Mute], by: str) -> Report:
    return Report(
        f"🔔 Ended {pluralize(len(mutes), 'mute')}",
        subtitle=f"By {by}" if by else "",
        data={"mutes": list(map(mute_data, mutes))},
    )


def mute_data(mute: Mute) -> dict[str, object]:
    ids = {"repo_id": mute.repo_id or None, "workflow_id": mute.workflow_id or None}
    return {"channel": mute.channel, "until": mute.until, **ids}


def mute_ended_report(muted_name: str, broken: Sequence[StillBroken], *, complete: bool) -> Report:
    """List the broken workflows. `complete` is false if a repository was unreadable."""
    workflows = len(broken)
    if muted_name:
        verdict = "it is still broken" if broken else "it is not broken"
    elif broken:
        verdict = (
            f"{pluralize(workflows, 'workflow')} {'is' if workflows == 1 else 'are'} still broken"
        )
    else:
        verdict = "nothing is broken"
    rows = (
        row(
            add_repo_to_title(f"❌ {truncate(one_line(run.workflow), 40)} ", run.repo),
            view_run.run_link(run),
            aside(
                truncate(one_line(view_run.branch_label(run)), 40),
                f"red for {format_rough(seconds)}",
            ),
        )
        for run, seconds in broken
    )
    title = f"🔔 The mute of {muted_name} has ended" if muted_name else "🔔 The mute has ended"
    incomplete_note = "Laptime could not read every repository, so more may be broken."
    return Report(
        f"{title}: {verdict}" if complete or broken else title,
        sections=(section("", rows, _MAX_ROWS),),
        notes=() if complete else (incomplete_note,),
        tone="bad" if broken else "plain",
    )


def workflow_name(repo: str, workflow: str) -> str:
    return f"{truncate(one_line(workflow), 40)} in {repo}"
