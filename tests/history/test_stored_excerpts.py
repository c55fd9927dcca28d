"""Test that an excerpt stored by an older release is masked again when shown."""

import json

from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job

SECRET = "Zq7Xw2Kp9Lm4"


def test_no_part_of_a_stored_excerpt_shows_a_secret(github, repo, laptime):
    run = repo.run(job("build", conclusion="failure"))
    github.logs.set(run, "build", pytest_output("test_real"))
    laptime.ask(f"why {run.link}")
    # Release 0.2 left these as they are here, some of them partly masked.
    lines = [
        f"Error: ['deploy', '--password', '{SECRET}']",
        f"Error: password=***'{SECRET}' DB_PASSWORD=***&{SECRET}",
        f"Error: Authorization: *** {SECRET}",
        f"Error: {{'Cookie': 'session={SECRET}', 'Accept…",
        f"…'session={SECRET}', 'Accept': 'text/html'}}",
    ]
    tests = [f"tests/a.py::test_stored[API_KEY_PROD={SECRET}{number}]" for number in range(2)]
    excerpt = {"lines": lines, "more_lines": lines, "reason": lines[0], "step": lines[0]}
    log_result = json.dumps({"excerpt": excerpt | {"tests": tests, "signature": tests}})
    literal = log_result.replace("'", "''")
    laptime.sql(f"UPDATE excerpts SET log_result = '{literal}'")
    github.logs.expired.add(run.jobs[0]["id"])

    answers = [
        repr(laptime.ask(f"{command} {run.link}")) for command in ("why", "run", "job name:build")
    ]

    assert "test_stored[API_KEY_PROD=***]" in json.dumps(laptime.data(f"why {run.link}"))
    assert "'--password', '***'" in laptime.text(f"why {run.link}")
    assert SECRET not in "".join(answers)


def test_a_log_that_an_older_parser_read_is_read_again_once(github, repo, laptime):
    run = repo.run(job("build", conclusion="failure"))
    github.logs.set(run, "build", pytest_output("test_real"))
    laptime.ask(f"why {run.link}")
    outdated = json.dumps({"excerpt": {"lines": ["Disk full"], "infrastructure": True}})
    laptime.sql(f"UPDATE excerpts SET log_result = '{outdated}'")

    github.logs.expired.add(run.jobs[0]["id"])
    (while_unavailable,) = laptime.data(f"why {run.link}")["failures"]
    github.logs.expired.clear()
    answers = [laptime.data(f"why {run.link}")["failures"][0] for _ in range(2)]

    assert while_unavailable["lines"] == ["Disk full"]
    assert while_unavailable["diagnosis"] != "infrastructure"
    assert [answer["tests"] for answer in answers] == [["tests/test_app.py::test_real"]] * 2
    assert len(github.logs.downloads) == 2


def test_a_stored_incident_shows_no_secret_in_its_reason(github, slack, laptime):
    repos = [github.repo(f"acme/service{number}") for number in range(4)]
    slack.command("subscribe acme/* on:changes")
    laptime.poll()
    no_set_up = job("build", 5, "failure", steps={"Set up job": 5})
    for repo in repos[:3]:
        repo.run(no_set_up)
    laptime.catch_up()
    laptime.sql(f"UPDATE messages SET subject = replace(subject, 'Failed at', '; Pwd={SECRET};')")

    repos[3].run(no_set_up)
    laptime.catch_up()

    assert "Pwd=***" in slack.posts[-1].now.text
    assert SECRET not in slack.posts[-1].now.text
