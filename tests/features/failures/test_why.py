"""Test the targets that `why` accepts and how it shows a failure."""

import gzip
import json
from pathlib import Path

import pytest

from bot.model.errors import LaptimeError
from tests.fakes.github_logs import pytest_output
from tests.fakes.github_world import job
from tests.harness import IN_SLACK
from tests.logs import builders

REFRESH, LOGIN = pytest_output("test_refresh"), pytest_output("test_login")
REASON = "FAILED tests/test_app.py::test_refresh - assert 1 == 2"
TRACEBACK = "\n".join(
    (
        "Traceback (most recent call last):",
        *(f'  File "app/part_{c}.py", line 3, in load_{c}\n    load(part_{c})' for c in "abcdefgh"),
        "KeyError: 'VERSION'",
    )
)


def names(data):
    return [failure["name"] for failure in data["failures"]]


def test_a_repository_alone_means_its_latest_failure(add_run, cli):
    add_run(LOGIN)
    add_run()
    run = add_run(REFRESH)
    add_run()

    data = cli("why", "acme/widgets", "--json").json

    assert (data["run"]["id"], data["first_failed"]["id"]) == (run.id, run.id)
    assert data["failures"][0] == data["failures"][0] | {
        "id": run.jobs[0]["id"],
        "name": "test",
        "step": "Run pytest",
        "reason": REASON,
        "tests": ["tests/test_app.py::test_refresh"],
        "diagnosis": "new",
    }
    assert "It has passed since, in run #4" in cli("why", "acme/widgets").out


def test_where_nothing_failed_it_says_so(add_run, laptime):
    run = add_run.flake(REFRESH)

    assert laptime.text("why acme/widgets") == "acme/widgets has no failed run"
    assert "No job failed." in laptime.text(f"why {run.link}")
    assert laptime.ask(f"why {run.link}").actions[0].label == "Why attempt 1 failed"
    assert "test has not failed" in laptime.text(f"why {run.link} name:test")


def test_a_run_that_never_started_points_at_the_file(repo, laptime):
    repo.run(empty=True, conclusion="startup_failure")

    assert "The workflow file may have a mistake" in laptime.text("why acme/widgets")


def test_a_name_or_a_link_picks_jobs(add_run, laptime):
    run = add_run({"test (1)": REFRESH, "test (2)": LOGIN, "test (3)": None, "lint": ""})

    assert names(laptime.data(f"why {run.link} name:test")) == ["test (1)", "test (2)"]
    assert names(laptime.data(f"why {run.link}/job/{run.jobs[3]['id']}")) == ["lint"]
    with pytest.raises(LaptimeError, match="has no job like"):
        laptime.ask(f"why {run.link} name:deploy")


def test_a_pull_request_means_all_its_failed_workflows_even_while_others_run(add_run, laptime):
    add_run(REFRESH)
    same = {"pr": 7, "sha": "c" * 40}
    add_run(REFRESH, **same)
    add_run({"docs": None}, workflow="Docs", **same)
    running = job("mypy", status="in_progress")
    add_run(
        {"ruff": "app.py:1:1: F401 unused"}, running, workflow="Lint", status="in_progress", **same
    )

    text, data = laptime.text("why acme/widgets#7"), laptime.data("why acme/widgets pr:7")

    assert text.startswith("❌ Pull request #7: 2 of 3 workflows failed, 1 not finished")
    assert text.index("Lint #1, still running") < text.index("Probably not this change")
    assert names(data) == ["ruff", "test"]


def test_jobs_that_fail_alike_are_shown_once_and_the_new_failure_leads(add_run, laptime):
    matrix = {f"test ({n})": REFRESH for n in range(1, 5)}
    add_run(matrix | {"e2e": None})
    run = add_run(matrix | {"e2e": LOGIN}, pr=7)

    text = laptime.text(f"run {run.link}")

    assert text.split("\n\n")[1].splitlines() == [
        "Probably this change. The job e2e passed on main in run #1, and fails now",
        "e2e: since run #2 (Fix the widget) by author",
        "test (1), test (2) and 2 more: since run #1 (Fix the widget) by author",
    ]
    assert "test (1) and 3 more jobs" in text
    assert text.count(REASON) == 1


def test_a_button_gives_more_lines(add_run, chat, laptime):
    reply = chat.command(f"why {add_run(TRACEBACK).link} public:yes")

    more = chat.click(reply, "More lines")

    assert more.private
    assert "KeyError: 'VERSION'" in reply.text
    assert "KeyError: 'VERSION'" in more.text
    assert more.text.count("app/part_") > reply.text.count("app/part_")


def test_a_notice_names_its_repository_and_leads_with_the_diagnosis(
    add_run, repo, github, chat, laptime
):
    add_run()
    chat.command("subscribe acme/widgets")
    run = repo.run(job("test", 60, "failure"))
    github.logs.set(run, "test", REFRESH)

    laptime.notify()

    text = chat.posts[-1].text
    assert "❌ widgets · CI #2 failed after 1m 0s: broke main" in text
    assert text.index("Probably this change") < text.index(REASON)


def test_a_long_wait_for_a_runner_comes_before_the_change(repo, laptime):
    _, run = repo.series([[job("a", 600)], [job("a", 560, start=4560)]], every=9000)

    text = laptime.text(f"run {run.link}")

    assert text.index("It waited about 1h 16m for runners") < text.index("Total run")


def test_jobs_that_have_not_started_or_await_approval_are_labelled_with_their_status(repo, laptime):
    jobs = (job(status, status=status) for status in ("in_progress", "queued", "waiting"))

    text = laptime.text(f"run {repo.run(*jobs, status='in_progress').link}")

    assert "1 job running, 1 job queued, 1 job awaiting approval" in text


def test_a_passing_log_separates_the_usual_noise_from_the_cause(github, add_run, cli):
    noise = "error: could not lock the config file"
    output = f"{noise}\nerror: the manifest is stale"
    Path("failed.log").write_text(builders.job(builders.step(output)))
    Path("passed.log.gz").write_bytes(gzip.compress(builders.step(noise, end="").encode()))
    github.logs.set(add_run(), "test", noise)

    asked = (["failed.log"], ["failed.log", "base:passed.log.gz"], [add_run(output).link])
    reasons = [cli("why", *words, "--json").json["failures"][0]["reason"] for words in asked]

    assert reasons == [noise, *["error: the manifest is stale"] * 2]


def test_only_a_terminal_can_name_a_file(github, laptime):
    Path("failed.log").write_text(builders.job(builders.step(REFRESH)))

    assert REASON in laptime.text("why failed.log")
    assert "short test summary" in laptime.text("why failed.log more:yes")
    with pytest.raises(LaptimeError, match="is not a link or a repository"):
        laptime.ask("why failed.log", IN_SLACK)
    with pytest.raises(LaptimeError, match=r"Cannot read gone\.log: No such file"):
        laptime.ask("why gone.log")
    with pytest.raises(LaptimeError, match="goes with a log file"):
        laptime.ask("why acme/widgets base:failed.log")


def test_a_file_from_gh_gives_each_of_its_failed_jobs(laptime):
    logs = {"lint": "a.py:3:1: F401 unused", "docs": None, "test": REFRESH}
    steps = {
        job: builders.step(log) if log else builders.stamped("Done") for job, log in logs.items()
    }
    lines = (f"{job}\tCheck\t{line}" for job, log in steps.items() for line in log.splitlines(True))
    Path("all.log").write_text("".join(lines))

    assert names(laptime.data("why all.log")) == ["lint", "test"]
    assert names(laptime.data("why all.log name:lint")) == ["lint"]
    assert all(phrase in laptime.text("why all.log") for phrase in ("F401", REASON))
    Path("logs.zip").write_bytes(b"PK")
    with pytest.raises(LaptimeError, match=r"Unzip logs\.zip"):
        laptime.ask("why logs.zip")


def test_a_real_log_is_read_alike_from_a_file_and_from_github(shared, add_run, laptime):
    labels = json.loads((shared / "logs" / "labels.json").read_bytes())
    label = next(label for label in labels if label["case"] == "gh-cli-go-test")
    path = shared / "logs" / label["case"] / "failed.log.gz"
    run = add_run(gzip.decompress(path.read_bytes()))

    (filed,), (served,) = (laptime.data(f"why {source}")["failures"] for source in (path, run.link))

    assert filed["lines"] == served["lines"]
    assert any(wanted in line for wanted in label["must_show"] for line in filed["lines"])


def test_a_summary_keeps_long_lines_behind_the_button(add_run, laptime):
    run = add_run(
        pytest_output(*(f"test_{name}" for name in "abcdefgh"), error="assert " + "very " * 40)
    )

    brief, whole = laptime.ask(f"run {run.link}"), laptime.ask(f"why {run.link}")

    shown, every = (report.sections[n].rows[0].lines for report, n in ((brief, 1), (whole, 2)))
    assert brief.data["failures"][0]["reason"] in shown
    assert len(shown) == 2 < len(every)
    assert brief.actions[0].label == "More lines"
