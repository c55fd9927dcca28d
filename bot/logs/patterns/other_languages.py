"""Patterns for Swift and Xcode, Elixir, Dart and Flutter, Julia, R and TAP."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED: (r"Test [Cc]ase '(?P<test>[^']++)' passed", r"ok \d+ (- )?(?P<test>.+)"),
    Role.TEST: (
        r"Test [Cc]ase '(?P<test>[^']++)' failed",
        r"✘ Test (?!run with)(?P<test>.+) failed after",
        r"\d+\) (?P<test>(test|doctest|property) .+ \([A-Z][\w.]*\))$",
        r"[\d:]+ \+\d+( ~\d+)? -\d+: (?P<test>.+) \[E\]$",
        r"❌ (?P<test>.+) \(failed\)$",
        r"── (Failure|Error) \([^)]++\): (?P<test>[^─]+)",
        r"not ok \d+ (- )?(?!.*# (TODO|SKIP))(?P<test>[^#]+)",
    ),
    Role.SUMMARY: (
        r"Executed \d+ tests?, with [1-9]",
        r"(\d+ \w+, )*\d+ tests?, (?P<count>\d+) failures?",
        r"# fail +\d+|(ERROR: )?(LoadError: )?Some tests did not pass",
    ),
    Role.GENERIC: (
        r"\*\* \w+ FAILED \*\*|The following build commands failed",
        r"Testing failed:|\(\d+ failures?\)",
        r"[\d:]+ \+\d+( ~\d+)? -\d+: Some tests failed|Test Suite '.*' failed|error: fatalError",
        r"ERROR: (LoadError: )?Package \S+ errored during testing|Execution halted",
    ),
    Role.NOISE: (
        r"[\d:]+ \+\d+( ~\d+)?( -\d+)?: |Test ([Cc]ase|Suite) '|[Ss]tacktrace:$|\[\d+\] \w+\(",
    ),
    Role.DETAIL: (r"(code|Expression|Evaluated): ",),
    Role.ASSERTION: (r"Assertion with \S+ failed|\S+:\d+: error: .* : XCT",),
    Role.DIAGNOSTIC: (
        r"error [•-] .* [•-] ",
        r"\*\* \((Compile|Syntax|TokenMissing)Error\) ",
        r".*(Test Failed|Error During Test) at \S+:\d+$",
        r"❌ +\S+:\d+:\d+: ",
    ),
    Role.CAUSE: (r"\*\* \([\w.]+\) |xcodebuild: error: |\[!\] |ERROR: LoadError: |Error in .* : ",),
}
