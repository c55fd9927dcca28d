"""How tools report, by ecosystem.

A pattern is matched at the start of a line, less its indent and any prefix of Docker or a task
runner. It may hold one unbounded `.*` or `.+`, so that no line takes long.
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
