"""The `tests` command on local reports, and its view."""

import json

import pytest

from bot.features.test_reports.listing import CaseStats, ResultSet, Selection
from bot.features.test_reports.view_tests import Output, listing_report
from bot.model.errors import LaptimeError, UsageError
from bot.model.test_results import CaseResult
from bot.report.fitting import plain_text
from tests.harness import IN_SLACK
from tests.test_formats.builders import case, junit, zipped

PYTHON = junit(
    case("test_slow", classname="tests.test_a", time=90),
    case("test_broken", "<failure/>", classname="tests.test_b", time=2),
    case("test_retried", "<flakyFailure/>", classname="tests.test_b", time=0.014),
    case("test_later", "<skipped/>", classname="tests.test_c", time=0),
    suite="pytest",
)


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my reports"
    (folder / "deep").mkdir(parents=True)
    (folder / "deep" / "python.xml").write_text(PYTHON)
    other = junit(case("=1+1", classname="", time=5), suite="")
    (folder / "all.zip").write_bytes(zipped({"again.xml": PYTHON, "other.xml": other}))
    return folder


def test_the_answer_leads_with_the_totals_and_the_failures(cli, folder):
    lines = [" ".join(line.split()) for line in cli("tests", folder).out.splitlines() if line]

    assert lines[:8] == [
        "5 tests: 1 failed, 1 flaky, 1 skipped",
        "my reports · 2 reports · 1m 37s of test time",
        "Failed",
        "2.0s tests.test_b::test_broken",
        "Flaky",
        "14ms tests.test_b::test_retried",
        "Slowest",
        "1m 30s tests.test_a::test_slow",
    ]
    assert "may not record retries" in lines[-1]


@pytest.mark.parametrize(
    ("options", "total", "names"),
    [
        ("", 4, ["slow", "broken", "retried", "later"]),
        ("top:1", 4, ["slow"]),
        ("sort:flaky top:2", 4, ["retried", "slow"]),
        ("sort:failures top:1", 4, ["broken"]),
        ("name:TEST_B", 2, ["broken", "retried"]),
        ("name:_b*tried", 1, ["retried"]),
        ("name:absent shards:2", 0, []),
    ],
)
def test_options_choose_and_order_the_tests(cli, folder, options, total, names):
    data = cli("tests", folder / "deep" / "python.xml", *options.split(), "--json").json

    assert data["totals"]["tests"] == total
    assert [test["id"].rpartition("_")[2] for test in data["tests"]] == names


def test_any_number_of_paths_can_be_given_and_a_bad_one_spoils_no_other(cli, folder):
    (folder / "notes.txt").write_text("Hello")
    paths = [folder / "all.zip"] * 50 + [folder / "notes.txt", folder / "absent.xml"]

    data = cli("tests", *paths, "--json").json

    assert data["reports"] == 2
    assert "Skipped “notes.txt”: it holds no test report." in data["notes"]
    assert "absent.xml: No such file" in data["notes"][-1]
    assert cli("tests", folder / "notes.txt").code == 1
    assert "not with local files" in cli("tests", folder, "days:3").err


def test_a_csv_keeps_names_as_text_and_gives_each_tests_shard(cli, folder):
    assert cli("tests", folder, "csv:yes", "shards:2", "top:2").out.splitlines() == [
        "id,file,seconds,result,owners,shard",
        "tests.test_a::test_slow,,90.0,passed,,1",
        "'=1+1,,5.0,passed,,2",
    ]


def test_a_shard_plan_marks_the_shard_for_the_rest_and_writes_durations(cli, folder):
    durations = folder / ".test_durations"

    data = cli("tests", folder / "deep", "shards:2", f"durations:{durations}", "--json").json

    assert data["shards"] == [
        {"seconds": 90, "files": ["tests.test_a"], "runs_unlisted": False},
        {"seconds": 2.014, "files": ["tests.test_b", "tests.test_c"], "runs_unlisted": True},
    ]
    assert data["longest_shard_seconds"] == 90
    assert "More shards will not help until tests.test_a is split." in data["notes"]
    assert json.loads(durations.read_text())["tests/test_b.py::test_broken"] == 2


def test_a_chat_user_can_neither_read_nor_write_a_file(repo, laptime, folder):
    with pytest.raises(LaptimeError) as error:
        laptime.ask(f'tests "{folder}/all.zip"', IN_SLACK)
    assert "test report" not in str(error.value)
    with pytest.raises(UsageError, match="no option"):
        laptime.ask(f"tests acme/widgets durations:{folder.parent}/out", IN_SLACK)


def test_a_history_lists_the_flakiest_first_and_can_be_filtered_by_owner():
    cases = [
        CaseResult("a", "flaky", 1),
        CaseResult("b", "failed", 1),
        CaseResult("c", "passed", 1),
    ]
    stats = {"a": CaseStats(9, 0, 1, 60), "b": CaseStats(9, 2, 3, 600), "c": CaseStats(9)}
    results = ResultSet(
        "", [cases], 9, stats=stats, owners_of=lambda case: ("@x/pay",) if case.name == "b" else ()
    )

    report = listing_report(results, Selection(sort="flaky"), Output())
    unowned = listing_report(results, Selection(owner="none"), Output())

    assert "b · failed 2 of 9 runs · 3 flakes · 10m 0s lost · @x/pay" in plain_text(report)
    assert [test["flakes"] for test in report.data["tests"]] == [3, 1, 0]
    assert [test["id"] for test in unowned.data["tests"]] == ["a", "c"]
