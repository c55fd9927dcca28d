"""Test the parsing of Usage pages that were saved from GitHub as text."""

import random
import re

import pytest

from bot.github.usage_page import parse_usage_page, read_usage_page
from bot.model.durations import DURATION_PATTERN, format_duration, parse_duration
from bot.model.errors import LaptimeError
from tests.real_data import PAGES, page_path, serve_page

SMALL = "CI\n\nFix it #7\n\nJob Run time\nlint\n46s\ntest (3.12)\n7m 0s\n7m 46s\n"


@pytest.mark.parametrize("name", PAGES)
def test_a_page_totals_its_footer_both_saved_and_through_the_api(shared, repo, cli, name):
    rows, total = PAGES[name]

    for source in page_path(shared, name), serve_page(repo, shared, name).link:
        table = cli("jobs", source, "--json").json

        assert (len(table["jobs"]), format_duration(table["total_seconds"])) == (rows, total)
        assert f"Total run time {total}" in cli(source).out


@pytest.mark.parametrize("name", PAGES)
def test_executed_time_is_unknown_only_where_a_pages_rows_repeat(shared, cli, name):
    data = cli("run", page_path(shared, name), "--json").json

    assert data["executed_seconds"] == (
        None if name in ("cuda", "examples") else data["total_seconds"]
    )
    assert (data["elapsed_seconds"], data["run"]["id"], data["run"]["url"]) == (None, None, None)


def test_what_really_ran_on_a_page_is_worded_as_an_estimate(shared, cli):
    assert "an estimated 27m 31s really ran" in cli(page_path(shared, "examples")).out


@pytest.mark.parametrize("name", PAGES)
@pytest.mark.parametrize(
    "mangle",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace("\n", "  \n\n"),
        lambda text: re.sub(rf"\n({DURATION_PATTERN})(?=\n)", r"\t\1", text).replace(
            "Job Run", "Job\tRun"
        ),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: f"Code\nIssues\n12s\nActions\n{text}\nFooter\n© 2026 GitHub\n3s\nTerms",
    ],
    ids=["crlf", "blank lines", "tabs", "no-break spaces", "more of the site"],
)
def test_a_page_reads_the_same_however_it_was_copied(shared, name, mangle):
    text = page_path(shared, name).read_text(encoding="utf-8")

    assert parse_usage_page(mangle(text), "page") == parse_usage_page(text, "page")


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (SMALL.replace("lint\n46s\n", ""), "add up to 7m 0s, but its footer says 7m 46s"),
        (SMALL.removesuffix("7m 46s\n"), "has no total"),
        ("Dear diary", "is not a Usage page"),
    ],
)
def test_an_incomplete_page_is_an_error(text, complaint):
    with pytest.raises(LaptimeError, match=complaint):
        parse_usage_page(text, "page")


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        ("café".encode("latin-1"), "not UTF-8"),
        (b" " * 5_000_001, "limit of 5 MB"),
        (None, "Cannot read"),
    ],
    ids=["utf-16", "too large", "missing"],
)
def test_a_file_that_cannot_be_read_is_one_line_and_exit_1(tmp_path, cli, content, complaint):
    if content:
        (tmp_path / "page.txt").write_bytes(content)

    ran = cli("run", "page.txt")

    assert (ran.code, ran.out, ran.err.count("\n")) == (1, "", 1)
    assert complaint in ran.err


def test_two_saved_pages_can_be_compared(tmp_path, cli):
    (tmp_path / "old.txt").write_text(SMALL)
    (tmp_path / "new.txt").write_text("\ufeff" + SMALL.replace("7m", "9m"), encoding="utf-8")

    assert cli("compare", "new.txt", "old.txt", "--json").json["change_seconds"] == 120


def test_any_table_survives_being_written_as_a_page():
    rng = random.Random(1)
    for _ in range(200):
        rows = [
            (f"job ({n}, 5s x)", rng.randrange(10 ** rng.randint(1, 6)))
            for n in range(rng.randint(1, 9))
        ]
        cells = [
            f"{name}{rng.choice([chr(9), chr(10)])}{format_duration(seconds)}"
            for name, seconds in rows
        ]
        text = "\n".join(
            ["Job Run time", *cells, format_duration(sum(seconds for _, seconds in rows))]
        )

        assert [(job.name, job.seconds) for job in parse_usage_page(text, "page").jobs] == rows
        assert all(parse_duration(format_duration(seconds)) == seconds for _, seconds in rows)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_a_page_is_read_in_the_encoding_of_its_byte_order_mark(tmp_path, encoding):
    path = tmp_path / "page.txt"
    path.write_text("\ufeff" + SMALL, encoding=encoding)

    assert read_usage_page(path) == parse_usage_page(SMALL, "page")
