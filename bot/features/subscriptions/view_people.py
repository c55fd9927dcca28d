"""Words the note about people whom a notification could not ping."""

from collections.abc import Sequence

from msgspec.structs import replace

from bot.report.report import Report


def with_unknown_people_note(report: Report, logins: Sequence[str], slash: str) -> Report:
    if not logins:
        return report
    login = logins[0] if len(logins) == 1 else "LOGIN"
    note = (
        f"Laptime could not mention {', '.join(logins)}. If that is you, type /{slash} me {login} "
        "to be mentioned next time."
    )
    return replace(report, notes=(*report.notes, note))
