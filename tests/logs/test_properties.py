"""Test the properties that hold for every log, random or real."""

import gzip
import json
import random
from pathlib import Path

import pytest

from bot.logs import LogReader, PassingLog, StepHint, excerpt_from_annotations
from tests.logs.builders import EXIT, START, job, read, step

ODD_FRAGMENTS = (
    *(EXIT, "##[group]Run ", "##[endgroup]", "##[error]", "Post job cleanup.", "\ufeff", "\x00"),
    *("\r", "\x1b[", "\x1b]", "\t", "9999-99-99T99:99:99Z ", "9" * 5000, " " * 900, "1)", ":"),
)


def assert_valid(excerpt):
    assert len(excerpt.lines) == len(set(excerpt.lines)) <= 10
    assert len(excerpt.more_lines) <= 40
    assert set(excerpt.lines) <= set(excerpt.more_lines)
    assert excerpt.reason in (excerpt.lines or [None])
    assert not (excerpt.infrastructure and excerpt.tests)
    for text in (*excerpt.more_lines, *excerpt.tests, *excerpt.signature):
        assert 0 < len(text) <= 200
        assert not set(text) & set("\x00\x1b\r\n\ufeff")


@pytest.mark.parametrize("seed", range(4))
def test_shuffled_and_damaged_output_gives_a_valid_excerpt(seed):
    rng = random.Random(seed)
    lines = Path(__file__).with_name("tools.txt").read_text(encoding="utf-8").split("\n")

    def damaged(line):
        at = rng.randint(0, len(line))
        return rng.choice(
            [line, line, line[:at], line[:at] + rng.choice(ODD_FRAGMENTS) + line[at:]]
        )

    for _ in range(15):
        at = rng.randrange(len(lines))
        some = [
            *map(damaged, lines[at : at + 20] + rng.sample(lines, 5)),
            *rng.sample(ODD_FRAGMENTS, 2),
        ]
        log = rng.choice([str, step, lambda text: job(step(text))])("\n".join(some)).encode()
        passed = PassingLog()
        passed.feed(log[: len(log) // 2] + rng.randbytes(20))

        excerpt = read(log, passing=passed.fingerprints, step=StepHint("a", START, START))

        assert_valid(excerpt)
        assert_valid(excerpt_from_annotations(some))
        assert excerpt.signature == read(log, step=StepHint("a", START, START)).signature


def test_the_size_of_the_chunks_makes_no_difference():
    steps = [step("é" * 700, end="") for _ in range(99)]
    log = job(*steps, step("KeyError: 'é'", "last")).replace("\n", "\r\n").encode()
    reader = LogReader()
    for at in range(0, len(log), 333):
        reader.feed(log[at : at + 333])
        if at == 999:
            reader.excerpt()

    assert reader.excerpt() == read(log)
    assert reader.excerpt().step == "Run last"


def test_real_logs_give_their_reasons(shared):
    labels = json.loads((shared / "logs" / "labels.json").read_text(encoding="utf-8"))
    in_lines = in_reason = recognised = excused = 0
    for label in labels:
        excerpt = read(
            gzip.decompress((shared / "logs" / label["case"] / "failed.log.gz").read_bytes())
        )
        assert_valid(excerpt)
        in_lines += any(text in line for text in label["must_show"] for line in excerpt.lines)
        in_reason += any(text in excerpt.reason for text in label["must_show"])
        recognised += excerpt.infrastructure and label["cause"] == "infrastructure"
        excused += excerpt.infrastructure and label["cause"] != "infrastructure"

    assert in_lines >= 38
    assert in_reason >= 36
    assert recognised >= 5
    assert not excused


def test_each_kind_of_failure_in_the_log_cases_is_explained(shared):
    folder = shared / "log-cases"
    cases = json.loads((folder / "expected.json").read_bytes())
    assert cases
    for name, expected in cases.items():
        excerpt = read((folder / name).read_bytes())

        assert_valid(excerpt)
        assert any(text in "\n".join(excerpt.lines) for text in expected["must_show"]), name
        assert expected["reason_has"] in excerpt.reason, name
        assert excerpt.infrastructure == (expected["cause"] == "infrastructure"), name
