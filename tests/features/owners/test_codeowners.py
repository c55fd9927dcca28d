"""CODEOWNERS is parsed and matched by GitHub's rules."""

import random
import re

import pytest

from bot.features.owners.codeowners import CodeOwners


@pytest.mark.parametrize(
    ("pattern", "matching", "others"),
    [
        ("*", ["a", "a/b/c.js"], []),
        ("*.js", ["a.js", "a/b.js"], ["a.jsx", "a.JS"]),
        ("/build/logs/", ["build/logs/a", "build/logs/a/b"], ["build/logs", "x/build/logs/a"]),
        ("docs/*", ["docs/a.md"], ["docs/a/b.md", "x/docs/a.md"]),
        ("/*", ["a"], ["a/b"]),
        ("apps/", ["apps/a", "x/apps/a/b"], ["apps", "myapps/a"]),
        ("/apps/github", ["apps/github", "apps/github/a/b"], ["apps/githubs"]),
        ("**/logs", ["logs/a", "a/b/logs/c"], ["a/blogs/c"]),
        ("a/**/b", ["a/b", "a/x/y/b/c"], ["x/a/b"]),
        ("a/**", ["a/b", "a/b/c"], ["a"]),
        ("a?c", ["abc"], ["ac", "a/c"]),
        ("app/[id]/", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        (r"app/\[id\]/", ["app/[id]/page.tsx"], ["app/i/page.tsx"]),
        ("a[", ["a["], ["a"]),
        (r"my\ docs/", ["my docs/a"], ["my/a"]),
        (r"a\*", ["a*"], ["ab"]),
        ("!a", [], ["a", "!a", "b"]),
        (r"\#a", [], ["#a"]),
        ("/", [], ["a"]),
    ],
)
def test_a_pattern_matches_as_on_github(pattern, matching, others):
    owners = CodeOwners(f"{pattern} @a")

    assert [path for path in matching + others if owners.owners_of(path)] == matching


def test_the_last_valid_line_wins_and_a_line_with_no_owners_clears_them():
    owners = CodeOwners(
        "\ufeff* @all\r\n# *.js @x\n*.js\t@a @acme/web a@example.com #ask @b\n"
        "/vendor/\r\n*.js not-an-owner\n"
    )

    assert owners.owners_of("a.js") == ("@a", "@acme/web", "a@example.com")
    assert (owners.owners_of("vendor/a.js"), owners.owners_of("a.py")) == ((), ("@all",))
    assert owners.all_owners == {"@all", "@a", "@acme/web", "a@example.com"}


def test_patterns_that_make_a_regular_expression_backtrack_still_finish():
    owners = CodeOwners(f"* @all\n{'*a' * 200}*b @x\n{'**/a/' * 30}b? @y")

    assert owners.owners_of("a" * 250) == owners.owners_of("a/" * 60 + "c") == ("@all",)


def test_a_path_that_takes_too_many_comparisons_has_no_owner():
    assert CodeOwners("* @all\n" + "?/?/? @a\n" * 5000).owners_of("aa/bb/cc") == ()


def as_regex(pattern):
    names = pattern.strip("/").split("/")
    body = "".join(
        "(?:[^/]+/)*" if name == "**" else name.replace("*", "[^/]*").replace("?", "[^/]") + "/"
        for name in names
    )
    start = "" if "/" in pattern.rstrip("/") else "(?:.*/)?"
    if pattern.endswith("/") or names[-1] == "**":
        return f"{start}{body}.+"
    return start + body + ("" if names[-1] == "*" else ".*")


def test_random_files_agree_with_a_translation_to_regular_expressions():
    rng, matched = random.Random(21), 0
    globs, names = ["a", "b", "ab", "*", "**", "a*", "*b", "?"], ["a", "b", "ab", "ba"]
    for _ in range(400):
        patterns = [
            rng.choice(["", "/"])
            + "/".join(rng.choices(globs, k=rng.randint(1, 4)))
            + rng.choice(["", "/"])
            for _ in range(3)
        ]
        owners = CodeOwners("\n".join(f"{text} @o{n}" for n, text in enumerate(patterns)))
        for _ in range(10):
            path = "/".join(rng.choices(names, k=rng.randint(1, 5)))
            hits = [
                n for n, text in enumerate(patterns) if re.fullmatch(as_regex(text), f"{path}/")
            ]
            assert owners.owners_of(path) == tuple(f"@o{n}" for n in hits[-1:]), (patterns, path)
            matched += bool(hits)
    assert 1000 < matched < 3000
