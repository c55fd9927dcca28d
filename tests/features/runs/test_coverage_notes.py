"""Test the notes about missing data."""

from datetime import UTC, datetime

from bot.model.durations import DAY
from tests.fakes.github_world import job


def test_the_note_on_missing_days_gives_each_repository_its_own_date(github, laptime):
    dates = {}
    for name, days in (("acme/old", 9), ("acme/new", 3)):
        at = int(github.clock()) - days * DAY
        github.repo(name).run(job("test"), at=at, run_number=500)
        day = datetime.fromtimestamp(at, UTC)
        dates[name] = f"of {name} from before {day.day} {day:%B}"

    notes = " ".join(laptime.ask("digest acme/* days:30").notes)

    assert f"{dates['acme/new']}, or {dates['acme/old']}," in notes
