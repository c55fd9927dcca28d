"""A reply reads missed schedules from the last check, and survives an outage of GitHub."""

from bot.features.missed_runs.load_missed import load_missed
from bot.features.missed_runs.view_missed import missed_data
from bot.github.quota import COMMAND
from bot.model.caller import SYSTEM
from tests.fakes.github import failure
from tests.live_runs import DAY, HOUR, ago


def test_a_recent_check_answers_without_a_request(github, repo, laptime):
    github.files.put(repo, {".github/workflows/ci.yml": "on: {schedule: [{cron: '0 0 * * *'}]}"})
    last_due = ago(9 * DAY) // DAY * DAY
    repo.run(at=last_due + HOUR, event="schedule")
    cached = laptime.call(laptime.app.history(SYSTEM).repo(repo.name))

    def missed(max_age):
        loading = load_missed(laptime.app.history(SYSTEM, COMMAND), cached, max_age)
        return [missed_data(schedule, repo.name) for schedule in laptime.call(loading)]

    expected = [
        {"repo": repo.name, "workflow": "CI", "expected_at": last_due + DAY, "state": "active"}
    ]
    assert missed(HOUR) == expected
    github.log.clear()
    assert (missed(HOUR), github.log) == (expected, [])

    github.interfere = lambda request: failure(500)
    assert missed(0) == expected

    github.interfere = lambda request: None
    repo.run(event="schedule")
    assert missed(0) == []
