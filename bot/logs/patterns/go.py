"""Patterns for the go command, testify, gotestsum, Ginkgo and golangci-lint."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED_ON_RETRY: (r"(=== )?PASS:? \S*?[. ](?P<test>Test\S++) \(re-run \d+\)",),
    Role.PASSED: (r"--- PASS: (?P<test>\S+)", r"ok +\S+ +(\(cached\)|[\d.]+s)"),
    Role.TEST: (
        r"--- FAIL: (?P<test>[^\s/]++(?P<why>/)?\S*)",
        r"=== FAIL: \S+ (?P<test>\w\S*)",
        r"\[(FAIL|PANICKED!|TIMEDOUT)\] (?P<test>.*\[(It|\w+Each|\w+Suite)\].*)",
    ),
    Role.SUITE: (r"FAIL +\S++ +([\d.]+s|\[(build|setup) failed\])$",),
    Role.SUMMARY: (r"FAIL! -- \d+ Passed \| (?P<count>\d+) Failed", r"DONE \d+ .*failure"),
    Role.GENERIC: (r"\S+\.go:\d+:\d+: too many errors|• \[FAILED\]|Summarizing \d+ Failure",),
    Role.NOISE: (
        r"=== (RUN|PAUSE|CONT|NAME|SKIP)|--- SKIP|\? +\S+ +\[no test files|coverage: [\d\[]",
        r"go: (downloading|finding|extracting) |goroutine \d+ |created by |Error Trace:|Test: ",
        r"\S+\.(go|s):\d+( \+0x\w+)?$|[\w./*()-]+\((0x|\{0x|\.\.\.|\)$)|# [\w.-]+/\S+( \[\S+\])?$",
        r"#\d+: \S+\.go:\d+:\d+: \S+ calls ",
    ),
    Role.WARNING: (r"(time=\S+ )?level=warn",),
    Role.CRASH: (
        r"panic: |fatal error: (all goroutines|concurrent map|runtime)|WARNING: DATA RACE",
    ),
    Role.DETAIL: (r"\S+\.go:\d+:\d+: other declaration|(have|want) \(|In \[\w+\] at: ",),
    Role.ASSERTION: (r"\[FAILED\] ", r"Error: {3,}\S"),
    Role.CAUSE: (
        r"go: (\S+@\S+|updates to go\.mod|go\.mod |errors parsing|module |cannot |inconsistent )",
        r"\S+\.go:\d+:\d+: \S+@v\S+ (Get|read|reading|verifying) ",
    ),
}
