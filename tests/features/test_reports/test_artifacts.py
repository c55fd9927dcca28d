"""`tests` for a run and for a repository, through the fake GitHub."""

import pytest
from aiohttp import web

from bot.model.durations import DAY, HOUR
from bot.model.errors import Refused, Unavailable
from tests.fakes.github import failure
from tests.fakes.github_artifacts import junit, zipped
from tests.fakes.github_world import job

LINUX, WINDOWS = "test (linux)", "test (windows)"


@pytest.fixture
def add_run(github, repo, clock):
    """Add a run of one job with one artifact, some hours ago."""

    def add(content, hours_ago=5, conclusion="success", name="junit", **more):
        run = repo.run(job("test", 600, conclusion), at=int(clock() - hours_ago * HOUR), **more)
        github.artifacts.add(run, name, junit(content) if isinstance(content, dict) else content)
        return run

    return add


def by_name(data, *keys):
    return {test["id"].rpartition("::")[2]: [test[key] for key in keys] for test in data["tests"]}


def counts(laptime, options=""):
    data = laptime.data(f"tests acme/widgets {options}")
    return by_name(data, "runs", "failures", "flakes", "lost_seconds")


def test_a_pass_in_a_later_attempt_makes_a_flake_that_shares_the_wasted_job(
    github, repo, add_run, laptime
):
    repo.visibility = "private"
    run = add_run({"a": "failed", "b": "failed", "c": 3}, conclusion="failure")
    run.rerun(job("test", 500))
    github.artifacts.add(run, "junit", junit({"a": 1, "b": 2, "c": 3}))

    assert counts(laptime) == {"a": [1, 0, 1, 300], "b": [1, 0, 1, 300], "c": [1, 0, 0, 0]}
    assert by_name(laptime.data("tests acme/widgets"), "lost_usd")["a"] == [0.03]
    assert "1 flake · 5m 0s lost ($0.03)" in laptime.text("tests acme/widgets sort:flaky")
    totals = laptime.data(f"tests {run.link}")["totals"]
    assert totals == {"tests": 3, "failed": 0, "skipped": 0, "flaky": 2}
    assert laptime.data(f"tests {run.link}/attempts/1")["totals"]["failed"] == 2


def test_a_flake_is_known_after_a_full_rerun_has_removed_the_failed_report(
    github, add_run, laptime
):
    run = add_run({"a": "failed", "gone": "failed"}, conclusion="failure")
    laptime.ask("sync acme/widgets")
    github.artifacts.delete_all(run)
    github.artifacts.add(run.rerun(job("test")), "junit", junit({"a": 1}))

    assert laptime.data(f"tests {run.link}")["totals"]["flaky"] == 1
    # A test that is missing has not passed, so the first attempt would have failed anyway.
    assert counts(laptime) == {"a": [1, 0, 1, 0], "gone": [1, 1, 0, 0]}


def test_an_artifact_that_was_removed_before_it_was_read_is_not_waited_for(
    github, add_run, laptime
):
    run = add_run({"a": "failed"}, conclusion="failure")
    github.interfere = lambda request: failure(500) if request.path.endswith("/zip") else None
    assert "Not read yet: 1 artifact" in laptime.text("sync acme/widgets")
    github.interfere = lambda request: None
    github.artifacts.delete_all(run)
    github.artifacts.add(run.rerun(job("test")), "junit", junit({"a": 1}))

    text = laptime.text("tests acme/widgets")

    assert ("was deleted" in text, "Not read yet" in text) == (True, False)


def test_a_run_whose_reports_have_expired_says_so(github, repo, add_run, laptime):
    run = add_run({"a": 1})
    laptime.ask("sync acme/widgets")
    github.artifacts.listed(repo)[0]["expired"] = True

    text = laptime.text(f"tests {run.link}")

    assert text.startswith("No test report could be read")
    assert "“junit”: It has expired" in text


def test_two_matrix_legs_give_two_results_and_no_flake(github, repo, laptime):
    run = repo.run(job(LINUX, 60, "failure"), job(WINDOWS), job("test (macos)"))
    github.artifacts.add(run, "junit-linux", junit({"a": "failed"}))
    for system in ("windows", "macos"):
        github.artifacts.add(run, f"junit-{system}", junit({"a": 1}))

    totals = laptime.data(f"tests {run.link}")["totals"]
    assert totals == {"tests": 3, "failed": 1, "skipped": 0, "flaky": 0}
    assert counts(laptime) == {"a": [3, 1, 0, 0]}


def test_a_partial_rerun_with_a_lower_artifact_id_replaces_only_its_own_job(
    github, repo, clock, laptime
):
    run = repo.run(job(LINUX, 90, "failure"), job(WINDOWS, 90), at=int(clock()) - HOUR)
    github.artifacts.add(run, "junit-linux", junit({"a": "failed"}), id=20)
    github.artifacts.add(run, "junit-windows", junit({"a": 2}), id=21)
    github.artifacts.add(run.rerun(job(LINUX)), "junit-linux", junit({"a": 1}), id=5)

    tests = laptime.data(f"tests {run.link}")["tests"]
    assert [(test["seconds"], test["result"]) for test in tests] == [(2, "passed"), (1, "flaky")]
    assert counts(laptime) == {"a": [2, 0, 1, 90]}


def test_a_merged_artifact_does_not_count_its_reports_again(github, repo, laptime):
    run = repo.run(job(LINUX, 60, "failure"), job(WINDOWS), job("merge", 20, start=70))
    reports = {"linux.xml": junit({"a": "failed"}), "windows.xml": junit({"a": 2})}
    github.artifacts.add(run, "junit-linux", reports["linux.xml"], LINUX)
    github.artifacts.add(run, "junit-windows", reports["windows.xml"], WINDOWS)
    github.artifacts.add(run, "test-results", reports, "merge")

    data = laptime.data(f"tests {run.link}")
    assert (data["reports"], data["totals"]["tests"]) == (2, 2)
    assert counts(laptime) == {"a": [2, 1, 0, 0]}


def test_a_download_that_is_no_zip_is_read_as_one_report(add_run, laptime):
    run = add_run(junit({"a": 4}).encode(), name="junit.xml")

    assert by_name(laptime.data(f"tests {run.link}"), "seconds") == {"a": [4]}


def test_a_forks_artifact_sets_neither_the_default_branchs_times_nor_what_is_downloaded(
    add_run, laptime
):
    add_run({"a": 2}, 9)
    for hours_ago, content in enumerate([b"junk"] * 3 + [{"a": 900}, {"a": "failed"}], start=1):
        add_run(content, hours_ago, fork=True, event="pull_request")

    data = laptime.data("tests acme/widgets")
    assert by_name(data, "seconds", "runs", "failures") == {"a": [2, 3, 1]}
    assert counts(laptime, "branch:main") == {"a": [1, 0, 0, 0]}


def test_with_no_reports_the_answer_shows_how_to_produce_one(github, repo, laptime):
    run = repo.run(job("lint", 900), job("test", steps={"Run make check": 60}))
    github.logs.set(run, "test", "pip install jest\n====== test session starts ======")
    github.artifacts.add(run, "dist", b"wheel")

    for target in ("acme/widgets", run.link):
        report = laptime.ask(f"tests {target}")
        assert (report.title, report.data["reports"]) == ("No test reports found", 0)
        assert "pytest --junitxml=junit.xml" in report.snippet
        assert "Not tried: “dist”" in " ".join(report.notes)
    assert github.artifacts.downloads == []


def test_bad_artifacts_are_skipped_with_a_note_and_spoil_no_other(github, add_run, laptime):
    run = add_run({"a": 1})
    github.artifacts.add(run, "junit-old", junit({"b": 1}), expired=True)
    github.artifacts.add(run, "junit-big", junit({"c": 1}), size_in_bytes=10**9)
    github.artifacts.add(run, "junit-cut", zipped({"junit.xml": junit({"d": 1})})[:-30])
    github.artifacts.add(run, "junit-text", {"notes.txt": "hello"})
    github.artifacts.add(run, "junit-down", lambda request: web.Response(status=503))

    for target in ("acme/widgets", run.link):
        report = laptime.ask(f"tests {target}")
        notes = " ".join(report.notes)
        assert list(by_name(report.data)) == ["a"]
        for words in ("expired", "over 100 MB", "cut off", "1 more artifact", "Not read yet: 1"):
            assert words in notes


def test_a_download_that_outgrows_its_listed_size_is_cut_off(add_run, laptime, monkeypatch):
    async def endless(request):
        while True:
            yield b"x" * 10_000

    monkeypatch.setattr("bot.history.artifacts.MAX_DOWNLOAD_BYTES", 1_000_000)

    assert "It is over 1 MB" in laptime.text(f"tests {add_run(endless).link}")


def test_a_failed_download_postpones_later_attempts_so_that_the_flake_is_not_lost(
    github, add_run, laptime
):
    run = add_run({"a": "failed"}, conclusion="failure")
    first = github.artifacts.listed(run.repo)[0]["id"]
    github.artifacts.add(run.rerun(job("test")), "junit", junit({"a": 1}))
    github.interfere = lambda request: failure(500) if str(first) in request.path else None
    with pytest.raises(Unavailable, match="HTTP 500"):
        laptime.ask("tests acme/widgets")
    github.interfere = lambda request: None

    assert counts(laptime) == {"a": [1, 0, 1, 600]}


def test_each_artifact_is_read_once_and_a_name_without_reports_is_given_up(
    github, add_run, laptime
):
    for hours_ago in range(8, 0, -1):
        github.artifacts.add(add_run({"a": hours_ago}, hours_ago), "e2e-results", {"a.png": "x"})

    assert laptime.data("sync acme/widgets")["artifacts"] == 9
    assert by_name(laptime.data("tests acme/widgets"), "seconds", "runs") == {"a": [4.5, 8]}
    assert len(github.artifacts.downloads) == 9


def test_a_name_without_reports_in_one_workflow_is_still_read_in_another(add_run, laptime):
    add_run({"a": 1}, 5, name="test-results")
    add_run(zipped({"page.png": "x"}), 1, name="test-results", workflow="Screenshots")

    assert list(counts(laptime)) == ["a"]


def test_sync_adds_one_request_for_a_repository_with_no_artifacts(github, repo, laptime):
    repo.series([[job("test")]] * 3)

    laptime.ask("sync acme/widgets")

    assert sum("artifacts" in request.path for request in github.log) == 1


def test_the_settings_choose_the_artifacts_or_turn_reading_off(github, add_run, configure, start):
    github.artifacts.add(add_run({"guessed": 1}), "out-1", junit({"chosen": 1}))
    configure('[tests]\nartifacts = ["OUT-*"]')
    assert list(counts(start())) == ["chosen"]

    for toml in ("read_artifacts = false", "[tests]\nread_artifacts = false"):
        configure(toml)
        laptime = start()
        github.log.clear()
        laptime.ask("sync acme/widgets")
        with pytest.raises(Refused, match="read_artifacts"):
            laptime.ask("tests acme/widgets")
        assert not any("artifacts" in request.path for request in github.log)


def test_the_history_is_filtered_by_period_workflow_branch_and_owner(
    github, repo, add_run, laptime
):
    files = {".github/CODEOWNERS": "/pay/ @acme/payments", "pay/tests/test_pay.py": ""}
    github.files.put(repo, files | {"tests/test_app.py": ""})
    add_run({"old": 1}, 20 * 24)
    add_run({"a": 1, "off": "skipped"}, 30)
    add_run({"a": "failed", "new": 7}, branch="topic")
    add_run(junit({"pay": "flaky"}, "JUnit", "tests/test_pay.py"), workflow="Nightly")

    assert set(counts(laptime)) == {"a", "off", "new", "pay"}
    assert "old" in counts(laptime, "days:30")
    assert counts(laptime, "days:1 name:::a") == {"a": [1, 1, 0, 0]}
    assert counts(laptime, "branch:main workflow:CI") == {"a": [1, 0, 0, 0], "off": [0, 0, 0, 0]}
    owned = laptime.data("tests acme/widgets owner:@acme/payments")
    assert by_name(owned, "file", "owners", "flakes") == {
        "pay": ["pay/tests/test_pay.py", ["@acme/payments"], 1]
    }
    assert set(counts(laptime, "owner:acme/web,ACME/payments")) == {"pay"}
    shards = laptime.data("tests acme/widgets shards:2")["shards"]
    assert [shard["files"] for shard in shards] == [
        ["tests/test_app.py"],
        ["pay/tests/test_pay.py"],
    ]


def test_reports_that_hide_retries_come_with_a_warning(add_run, laptime):
    add_run(junit({"a": 1}, suite="jest tests"))

    assert "may not record retries" in laptime.text("tests acme/widgets")


def test_a_test_that_became_slower_is_named_with_its_commit_and_has_a_chart(add_run, laptime):
    times = [2, 2.1, 1.9, 2, 2.2, 2, 8, 8.1, 7.9, 8, 8.3, 8]
    runs = [
        add_run({"slow": seconds, "slow_spike": 30 if day == 10 else 2}, 24 * (12 - day))
        for day, seconds in enumerate(times)
    ]

    report = laptime.ask("tests acme/widgets name:slow")

    sha = runs[6].facts["head_sha"]
    (shift,) = report.data["shifts"]
    assert list(shift.values())[1:] == [2, 8, runs[6].id, sha]
    assert [seconds for _, seconds in report.chart.series[0].points] == times
    assert sha[:7] in laptime.text("tests acme/widgets")


def test_more_passes_in_a_day_add_no_more_times_and_old_results_are_pruned(add_run, clock, laptime):
    clock.advance(DAY - clock() % DAY + 20 * HOUR)
    for number in range(14):
        add_run({"a": number}, number + 1)
    assert counts(laptime) == {"a": [14, 0, 0, 0]}
    cache = laptime.app.cache

    def rows(table):
        return laptime.call(cache.database.call(lambda: cache.database.db.table(table).count))

    assert rows("test_times") == 10
    laptime.call(cache.prune(int(clock()), int(clock()) + DAY, 0))
    assert [rows(table) for table in ("artifacts", "tests", "test_counts", "test_times")] == [0] * 4


def test_the_history_is_answered_from_the_cache_while_github_is_down(github, add_run, laptime):
    add_run({"a": 1})
    laptime.ask("sync acme/widgets")
    github.interfere = lambda request: failure(503)

    assert "From the cache" in laptime.text("tests acme/widgets")
    assert counts(laptime) == {"a": [1, 0, 0, 0]}
