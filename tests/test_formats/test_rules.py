"""How tests are counted, identified and timed in each format."""

import json

import pytest

from bot.test_formats.values import normalize_path, parse_seconds
from tests.test_formats.builders import case, junit, read, results, zipped

FAIL, SKIP = "<failure/>", "<skipped/>"


@pytest.mark.parametrize(
    ("suite", "attempts", "expected"),
    [
        ("unit", [FAIL, ""], ["flaky"]),
        ("unit", [FAIL, "<error/>"], ["failed"]),
        ("unit", ["", FAIL], ["failed"]),
        ("unit", [FAIL, SKIP], ["failed"]),
        ("unit", ["", ""], ["passed", "passed"]),
        ("unit", ["<flakyFailure/>"], ["flaky"]),
        ("unit", ["<flakyFailure/><failure/>"], ["failed"]),
        ("unit", ["<system-out><error/></system-out>"], ["passed"]),
        ("pytest", ["", ""], ["flaky"]),
        ("pytest", ["", "", FAIL], ["failed"]),
    ],
)
def test_cases_of_one_name_are_joined_only_if_they_are_retries(suite, attempts, expected):
    report = junit(*(case("a", inside) for inside in attempts), suite=suite)

    assert [result for _, result in results(report)] == expected


def test_merged_matrix_legs_with_different_results_are_no_flake():
    legs = junit(case("a", FAIL), suite="pytest") + junit(case("a"), suite="pytest")

    assert results(f"<testsuites>{legs}</testsuites>") == [
        ("pkg.Suite::a", "failed"),
        ("pkg.Suite::a", "passed"),
    ]


def test_a_report_shows_retries_only_if_its_writer_is_known_to_or_it_holds_one():
    reports = junit(case("a")), junit(case("a"), suite="pytest"), junit(case("a", "<flakyError/>"))

    assert [read(report).reports[0].shows_retries for report in reports] == [False, True, True]


@pytest.mark.parametrize(
    ("report", "expected"),
    [
        (junit(case("a", more='status="notrun"')), [("unit::pkg.Suite::a", "skipped")]),
        (f"<testsuites>{case('a', classname='')}</testsuites>", [("a", "passed")]),
        (
            '<!-- <html> --><test-results><test-case name="N.C.a" executed="False"/>'
            '<test-case name="N.C.b" executed="True" success="False"/></test-results>',
            [("N.C.a", "skipped"), ("N.C.b", "failed")],
        ),
        (
            '<assembly total="1"><test name="a" type="N.C" result="Fail"/></assembly>',
            [("N.C::a", "failed")],
        ),
        (
            '<TestRun><UnitTestResult testName="a" testId="1" outcome="Failed"><InnerResults>'
            '<UnitTestResult testName="a (1)" testId="1" outcome="Passed"/>'
            '<UnitTestResult testName="a (2)" testId="1" outcome="Timeout"/></InnerResults>'
            '</UnitTestResult><UnitTest id="1"><TestMethod className="N.C, N"/></UnitTest>'
            "</TestRun>",
            [("N.C::a (1)", "passed"), ("N.C::a (2)", "failed")],
        ),
        (
            '{"reportFormat": "CTRF", "results": {"tests": [{"name": "a", "status": "passed", '
            '"suite": ["x", "y"], "retries": 1}, {"name": "b", "status": "pending"}]}}',
            [("x > y::a", "flaky"), ("b", "skipped")],
        ),
    ],
)
def test_less_common_forms_are_read(report, expected):
    assert results(report) == expected


@pytest.mark.parametrize(
    "report",
    [
        '{"results": {"tests": [{"name": "a", "status": "green"}]}}',
        '{"Action":"run","Test":"T"}\n{"Action":"pass","Test":"T","Elapsed":"n/a"}\n',
    ],
)
def test_a_result_that_cannot_be_read_is_not_guessed(report):
    found = read(report)

    assert (len(found.reports), len(found.notes)) == (0, 1)


def test_cypress_tests_have_the_file_of_their_root_suite():
    root = '<testsuite name="Root Suite" file="e2e/cart.cy.js"/>'
    suite = junit(case("Cart adds an item", classname="adds an item"), suite="Cart")

    (found,) = read(f"<testsuites>{root}{suite}</testsuites>").cases

    assert (found.id, found.file) == ("e2e/cart.cy.js::Cart adds an item", "e2e/cart.cy.js")


def test_a_go_package_that_panics_or_does_not_build_has_a_failure():
    events = [
        {"Action": "run", "Package": "p", "Test": "TestHangs"},
        {"Action": "fail", "Package": "p"},
        {"Action": "fail", "Package": "q"},
    ]
    stream = "go: downloading x\r\n" + "\r\n".join(map(json.dumps, events))

    assert results(stream) == [("p::TestHangs", "failed"), ("q::TestMain", "failed")]


@pytest.mark.parametrize(
    ("declared", "encoding"),
    [("utf-8", "utf-8-sig"), ("utf-16", "utf-16"), ("utf-16", "utf-8"), ("ISO-8859-1", "latin-1")],
)
def test_encodings_and_forbidden_characters_do_not_spoil_a_report(declared, encoding):
    output = "<system-out>\x1b[31m\x00" + "&#27;&#x1B;&#xD83D;" * 20_000 + "</system-out>"
    report = f'<?xml version="1.0" encoding="{declared}"?>' + junit(case("größe", output))

    assert results(report.encode(encoding)) == [("unit::pkg.Suite::größe", "passed")]


def test_json_values_may_cross_the_ends_of_chunks():
    tests = [{"name": f"t{n}", "status": "passed", "trace": "x" * n * 9000} for n in range(12)]

    assert len(results(json.dumps({"version": 1.25, "results": {"tests": tests}}))) == 12


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        *{"0,014": 0.014, "1,234.5": 1234.5, "1.234,5": 1234.5, "1e-3": 0.001, "2s": 2}.items(),
        *{"01:02:03.5": 3723.5, "1.00:00:01": 86401, "NaN": 0, "inf": 0, "-1": 0, "": 0}.items(),
    ],
)
def test_times_are_read_in_every_notation(text, seconds):
    assert parse_seconds(text) == seconds


@pytest.mark.parametrize("start", ["./", "/home/runner/work/w/w/", "D:\\a\\w\\w\\", "/__w/w/w/"])
def test_a_path_loses_the_runners_workspace(start):
    assert normalize_path(f"{start}src/a.py") == "src/a.py"


@pytest.mark.parametrize(
    "text",
    [
        "password=hunter2secret",
        "postgres://me:hunter2secret@db",
        "--token hunter2secret",
        "api_key: hunter2secret",
        "['mysql', '-phunter2']",
        "ghp_" + "hunter2secret" * 3,
        "npm_" + "hunter2secret" * 3,
    ],
)
def test_a_secret_in_a_name_is_masked_and_makes_no_flake(text):
    names = f"test[{text}a]", f"test[{text}b]"
    found = read(junit(*(case(name, classname=name + "x") for name in names), suite="pytest"))

    assert [case.result for case in found.cases] == ["passed", "passed"]
    assert "hunter2" not in repr(found)


def test_a_zip_gives_each_report_once_and_a_damaged_one_spoils_no_other():
    first, second = junit(case("a")), junit(case("b"))
    files = {
        "cut.xml": first[:-5],
        "a.txt": first,
        "merged/a.xml": first,
        "inner.zip": zipped({"b.xml": second}),
        "app.manifest": "<assembly/>",
        "coverage.xml": "<coverage/>",
        "page.html": "<!doctype html><html><br>",
        "package.json": '{"results": {"other": 1}}',
    }

    found = read(zipped(files))

    assert [report.name for report in found.reports] == ["a.txt", "b.xml"]
    assert found.notes == ("Skipped “cut.xml”: it is cut off or damaged at line 1.",)


@pytest.mark.parametrize(
    "prefix",
    [
        *("hf_", "npm_", "gsk_", "whsec_", "lin_api_", "rubygems_", "sk_test_"),
        *("ya29.", "GOCSPX-", "glrt-", "glcbt-"),
        *("ASIA", "pypi-Ag", "hvs.", "sntrys_"),
        *("dckr_pat_", "AGE-SECRET-KEY-", "api.telegram.org/bot"),
    ],
)
def test_a_token_without_digits_is_masked_in_a_name(prefix):
    token = prefix + "QZXWVJKQZXWVJKQZXWVJKQZXWV"

    assert "QZXW" not in repr(read(junit(case(f"test_login[{token}]"))))


def test_the_time_in_a_suites_name_is_no_part_of_a_tests_id():
    report = junit(case("a"), suite="pkg.Suite-20260102030405")

    assert results(report) == [("pkg.Suite::a", "passed")]


def test_equal_titles_outside_any_suite_are_separate_tests():
    cases = case("loads", FAIL, classname="test") + case("loads", classname="test")

    assert results(f"<testsuites>{cases}</testsuites>") == [
        ("test::loads", "failed"),
        ("test::loads", "passed"),
    ]
