"""Test the critical path that is inferred when there is no workflow file."""

from tests.fakes.github_world import job


def critical_path_of(repo, laptime, *jobs):
    data = laptime.data(f"timeline {repo.run(*jobs).link}")
    return [link["name"] for link in data["chain"]], data["saving_seconds"]


def test_the_critical_path_follows_creation_and_the_saving_stops_at_the_next_longest(repo, laptime):
    found = critical_path_of(
        repo,
        laptime,
        job("setup", 60),
        job("slow", 600, created=60, start=70),
        job("quick", 400, created=60, start=70),
        job("docs", 100),
        job("release", 30, created=670, start=680),
    )

    assert found == (["setup", "slow", "release"], 200)


def test_a_job_that_only_waited_for_a_runner_needs_nothing(repo, laptime):
    assert critical_path_of(repo, laptime, job("a", 300), job("b", 300, start=301)) == (["b"], 300)


def test_a_tie_leaves_nothing_to_save_and_the_critical_path_is_worded_as_inferred(repo, laptime):
    text = laptime.text(f"timeline {repo.run(job('a', 300), job('b', 300)).link}")

    assert "alone would not end the run sooner" in text
    assert "Critical path, 5m 0s, inferred" in text


def test_a_summary_has_at_most_two_findings_the_costliest_first(repo, laptime):
    cells = [(system, n) for system in ("linux", "windows") for n in "abc"]
    jobs = [job(f"t ({s}, {n})", 100 if s == "linux" else 900, start=1000) for s, n in cells]
    run = repo.run(job("flake", 90, "failure"), at=1_790_000_000).rerun(job("flake", 20), *jobs)

    findings = [row.spans[1].text for row in laptime.ask(f"run {run.link}").sections[-1].rows]

    assert findings == [
        "windows takes 9.00× as long as linux, all else equal",
        "flake",
    ]
