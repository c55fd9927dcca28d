"""Test how the log reader finds the failed step and its output."""

import gzip

import msgspec
import pytest
from msgspec.structs import replace

from bot.logs import LogReader, PassingLog, StepHint, excerpt_from_annotations
from bot.model.excerpt import Excerpt
from tests.logs.builders import EXIT, START, failure_excerpt, job, read, stamped, step

LINT = "cart.py:1:1: F401 `os` imported but unused"
TEST = "FAILED tests/test_cart.py::test_sum - assert 3 == 4"
MISSING = "cat: report.xml: No such file or directory"


def hint(start, end):
    return StepHint("Check", START + start, START + end)


def three_failures():
    return job(
        step(LINT, "ruff check", at=0, until=10),
        step(TEST, "pytest", at=10, until=20),
        step(MISSING, "cat report.xml", at=20),
    )


@pytest.mark.parametrize(
    ("times", "line"), [((0, 10), LINT), ((10, 20), TEST), ((20, 20), MISSING)]
)
def test_the_apis_times_pick_the_step(times, line):
    excerpt = read(three_failures(), step=hint(*times))

    assert excerpt.lines == (line,)
    assert len(excerpt.signature) == 1


@pytest.mark.parametrize("given", [None, hint(5000, 5001)])
def test_without_times_that_fit_all_the_failed_steps_are_in_the_signature(given):
    excerpt = read(three_failures(), step=given)

    assert (excerpt.step, excerpt.reason) == ("Run pytest", TEST)
    assert len(excerpt.signature) == 3


def test_more_failed_steps_than_are_read_give_no_signature():
    assert not read(job(*(step(LINT.replace("os", name)) for name in "abcdef"))).signature


def test_a_later_steps_error_does_not_identify_a_bare_failure():
    assert not read(job(step(""), step(MISSING))).signature


def test_a_step_that_fails_without_a_runner_error_is_found_by_its_times():
    log = job(
        step(LINT, at=0, until=5),
        step("fatal: no such tag", "acme/release@v1", end="", at=9, until=20),
        step("Uploaded", end="", at=20),
    )

    assert read(log, step=hint(9, 20)).reason == "fatal: no such tag"


def test_an_annotation_in_a_step_that_passed_is_not_the_failure():
    log = job(step(f"##[error]{LINT}\nCarrying on", end=""), step(MISSING))

    assert read(log).lines == (MISSING,)


def test_a_step_that_a_composite_action_tolerates_is_not_the_failure():
    tolerated = f"{EXIT}\n##[end-action id=lint;outcome=failure;conclusion=success;duration_ms=4]"

    assert read(job(step(LINT, end=tolerated), step(MISSING))).lines == (MISSING,)


def test_a_scripts_own_group_is_not_a_step():
    excerpt = failure_excerpt(f"{LINT}\n##[group]Run the rest\nDone\n##[endgroup]")

    assert (excerpt.step, excerpt.reason) == ("Run make check", LINT)


def test_the_echo_of_the_script_is_not_its_output():
    assert failure_excerpt("", command="echo 'fatal: no'").lines == (
        EXIT.removeprefix("##[error]"),
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda log: log.replace("\n", "\r\n"),
        lambda log: log.replace("\n2026", "\n\ufeff2026"),
        lambda log: log.replace("FAILED", "\x1b[31;1mFAILED\x1b[0m"),
        lambda log: log.replace("FAILED", "^[[31mFAILED^[[0m"),
        lambda log: log.replace("FAILED", " 10% [#  ]\r 90% [###]\rFAILED"),
        lambda log: "".join(f"test (3)\tCheck\t{line}\n" for line in log.splitlines()),
        lambda log: "\n".join(line.partition("Z ")[2] for line in log.splitlines()),
        lambda log: log.replace("FAILED ", "FAILED\N{NO-BREAK SPACE}"),
    ],
    ids=[
        "CRLF",
        "BOMs",
        "colours",
        "colours by gh",
        "progress",
        "gh's columns",
        "no timestamps",
        "no-break spaces",
    ],
)
def test_the_form_of_the_log_makes_no_difference(change):
    log = job(step(TEST))

    assert replace(read(change(log)), more_lines=()) == replace(read(log), more_lines=())


def test_a_pasted_fragment_is_read():
    excerpt = read(f"{TEST}\nError: Process completed with exit code 1.")

    assert excerpt.lines == (TEST,)
    assert excerpt.signature == excerpt.tests == ("tests/test_cart.py::test_sum",)
    assert excerpt.step is None


@pytest.mark.parametrize("data", [gzip.compress(bytes(range(256)), mtime=0), TEST.encode("utf-16")])
def test_bytes_that_are_not_text_are_detected(data):
    reader = LogReader()
    reader.feed(data)

    assert not reader.is_text
    assert reader.excerpt() == Excerpt()


def test_stray_bytes_in_a_log_leave_it_text():
    log = job(step(f"?\n{TEST}")).encode().replace(b"?", b"\xff\x00" * 900)

    assert read(log).reason == TEST


def test_a_failure_in_the_middle_of_a_long_step_is_kept():
    filler = stamped("." * 300) * 8000
    log = job(step("", end="") + filler + stamped(TEST) + filler + stamped(EXIT))

    assert read(log).signature == ("tests/test_cart.py::test_sum",)


def test_reading_goes_on_after_an_enormous_line():
    assert failure_excerpt(f"{'x' * 500_000}\n{TEST}").lines == (TEST,)


def test_lines_also_in_a_passing_log_rank_lower():
    harmless, real = "fatal: No names found in 12 refs", "error: the version is stale"
    passed = PassingLog()
    passed.feed(job(step(harmless.replace("12", "9"), end="", at=77)).encode())
    log = job(step(f"{harmless}\n{real}"))

    assert read(log).reason == harmless
    assert read(log, passing=passed.fingerprints).lines == (real,)
    assert read(log, passing=passed.fingerprints).signature == read(log).signature


def test_more_lines_add_context_lines():
    excerpt = failure_excerpt("Loading\nTypeError: cart is null\n    at total (cart.js:4:2)")

    assert excerpt.lines == ("Loading", "TypeError: cart is null")
    assert excerpt.more_lines[:3] == (*excerpt.lines, "at total (cart.js:4:2)")


def test_an_excerpt_survives_json():
    excerpt = failure_excerpt(TEST)

    assert msgspec.json.decode(msgspec.json.encode(excerpt), type=Excerpt) == excerpt


def test_annotations_replace_a_missing_log():
    exit_code = "Process completed with exit code 1."

    assert excerpt_from_annotations([]) == excerpt_from_annotations([""]) == Excerpt()
    assert excerpt_from_annotations([exit_code]).lines == (exit_code,)
    assert not excerpt_from_annotations([exit_code]).signature
    assert excerpt_from_annotations([exit_code, TEST]).lines == (TEST,)
    assert excerpt_from_annotations([exit_code, TEST]).signature


@pytest.mark.parametrize(
    "notes", [["assert 3 == 4"], [LINT.replace("os", n) for n in "abcdefghij"]]
)
def test_annotations_that_may_be_incomplete_have_no_signature(notes):
    assert not excerpt_from_annotations(notes).signature
