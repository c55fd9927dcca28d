"""An excerpt that an older release stored is masked again before it is shown."""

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
    reading = json.dumps({"excerpt": excerpt | {"tests": tests, "signature": tests}})
    literal = reading.replace("'", "''")
    laptime.sql(f"UPDATE excerpts SET reading = '{literal}'")

    answers = [
        repr(laptime.ask(f"{command} {run.link}")) for command in ("why", "run", "job name:build")
    ]

    assert "test_stored[API_KEY_PROD=***]" in json.dumps(laptime.data(f"why {run.link}"))
    assert "'--password', '***'" in laptime.text(f"why {run.link}")
    assert SECRET not in "".join(answers)
