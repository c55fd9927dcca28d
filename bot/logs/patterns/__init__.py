"""Patterns for the output of CI tools, with one module for each ecosystem.

A pattern is matched at the start of a line, after the indent and any prefix from Docker or a task
runner are removed. It may contain at most one unbounded `.*` or `.+`, to keep matching fast.
"""

from bot.logs.patterns import (
    actions,
    devops,
    dotnet,
    general,
    go,
    javascript,
    jvm,
    native,
    other_languages,
    python,
    ruby_and_php,
    rust,
)

PATTERN_TABLES = (
    actions.PATTERNS,
    python.PATTERNS,
    jvm.PATTERNS,
    go.PATTERNS,
    rust.PATTERNS,
    dotnet.PATTERNS,
    ruby_and_php.PATTERNS,
    native.PATTERNS,
    other_languages.PATTERNS,
    javascript.PATTERNS,
    devops.PATTERNS,
    general.PATTERNS,
)
