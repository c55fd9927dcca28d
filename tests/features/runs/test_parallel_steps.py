"""Test that steps which run side by side are measured once."""

import random
import time

from msgspec.structs import replace

from bot.features.runs.steps import covered_seconds, main_step, setup_seconds, step_totals
from bot.features.summary.view_jobs import step_rows
from bot.model.job import Step
from tests.fakes.github_world import JobSpec, iso
from tests.workflows import EPOCH, FOLDER, make_job


def job_with(*rows):
    steps = tuple(
        Step(number, name, conclusion, end - start, EPOCH + start)
        for number, (name, start, end, conclusion) in enumerate(rows, start=1)
    )
    return replace(make_job("test", 0, max(row[2] for row in rows)), steps=steps)


def test_a_parallel_group_is_neither_work_nor_setup():
    installs = [(f"Install {name}", 0, 200, "success") for name in "abc"]
    job = job_with(*installs, ("Parallel group", 0, 200, "success"), ("Test", 200, 350, "success"))

    assert (setup_seconds(job), main_step(job).name) == (200, "Test")
    assert "Parallel group" not in [total.name for total in step_totals([job])]
    assert len(step_rows(job, 10)) == 4


def test_background_steps_do_not_hide_the_work():
    job = job_with(
        ("Run ./serve", 0, 400, "cancelled"),
        ("Pull images", 0, 300, "success"),
        ("Test", 50, 400, "success"),
        ("Wait for all background steps", 400, 401, "success"),
    )

    assert (setup_seconds(job), main_step(job).name) == (50, "Test")


def test_covered_time_is_the_number_of_seconds_in_which_a_step_ran():
    rng = random.Random(5)
    for _ in range(200):
        steps = [Step(1, "", None, rng.randrange(20), rng.randrange(1, 50)) for _ in range(5)]
        seconds = {step.started_at + offset for step in steps for offset in range(step.seconds)}

        assert covered_seconds(steps) == len(seconds)


def test_a_group_that_fails_with_its_step_is_one_failure():
    job = job_with(("Test", 0, 9, "failure"), ("Parallel group", 0, 9, "failure"))

    assert [step.name for step in job.failed_steps] == ["Test"]


def test_commands_follow_a_dollar_call_and_count_a_group_once(github, repo, laptime):
    files = {"ci": f"jobs: {{a: {{uses: $/{FOLDER}/one.yml}}}}", "one": "jobs: {test: {}}"}
    github.files.put(repo, {f"{FOLDER}/{name}.yml": text for name, text in files.items()})
    began = int(time.time()) - 7200
    rows = (
        ("Install a", 0, 200),
        ("Install b", 0, 200),
        ("Parallel group", 0, 200),
        ("Test", 200, 1000),
    )
    steps = [
        {"number": number, "name": name, "status": "completed", "conclusion": "success"}
        | {"started_at": iso(began + start), "completed_at": iso(began + end)}
        for number, (name, start, end) in enumerate(rows, start=1)
    ]
    run = repo.run(JobSpec("a / test", 1000, raw={"steps": steps}), at=began)

    split = laptime.data(f"whatif {run.link} name:test split:2")
    costliest = laptime.data(f"advise {repo.name}")["costliest_steps"]

    assert (split["graph"], split["new_executed_seconds"]) == ("file", 2 * (200 + 400))
    assert {row["step"] for row in costliest} == {"Install a", "Install b", "Test"}
