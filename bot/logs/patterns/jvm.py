"""Patterns for Maven, Gradle, sbt, JUnit, and the Java, Kotlin and Scala compilers."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED_ON_RETRY: (r"\[WARNING\] Flakes:",),
    Role.PASSED: (
        r"(?P<test>\S++ > .+) PASSED$",
        r"\[INFO\] Tests run: \d+, Failures: 0, Errors: 0",
        r"\[INFO\] --- \S+:\S+ ",
    ),
    Role.TEST: (
        r"(?P<test>(?!> )[^>]{1,150} > .+) FAILED( \([\d.]+m?s\))?$",
        r"(?!Tests run:|\[|Error: )(?P<test>\S.*?) (-- | )?Time elapsed: [\d.,]+ s(ec)? +<<< "
        r"(FAILURE|ERROR)!",
        r"(?P<test>[\w$]++\.[\w$.]++.{0,150}\[[\w, ]++\]) FAILED$",
        r"- (?P<test>.+) \*\*\* FAILED \*\*\*",
    ),
    Role.TEST_MENTION: (r"(Run \d+: )?(?P<test>[A-Z]\w*+[.>][\w$.>]++):\d+(->\S+)? (?P<why>\S)",),
    Role.SUMMARY: (
        r"Tests run: \d+, Failures: (0, Errors: [1-9]|[1-9])",
        r"\d+ tests? completed, \d+ failed|\*\*\* \d+ TESTS? FAILED",
    ),
    Role.GENERIC: (
        r"BUILD FAIL(ED|URE)|FAILURE: Build (failed|completed with)|COMPILATION ERROR",
        r"> (There were failing tests|Compilation (failed|error)\b|A failure occurred while)",
        r"> Process .* finished with non-zero exit value",
        r"Failed to execute goal .*: (There (are|were) test failures|Compilation failure:?$)",
        r"(Failures|Errors|Failed tests|Tests in error):$|\(\S+( / \w+)*\) Compilation failed",
    ),
    Role.NOISE: (
        r"Configuration cache entry |Publishing [Bb]uild [Ss]can|gradle/actions: ",
        r"(-> )?\[Help \d\]|To see the full stack trace|Re-run Maven|mvn <args>|Tests run: ",
        r"For more information about the errors|After correcting the problems",
        r"(Please refer to|See) .*(for the individual test results|dump files)",
        r"\* (Try:|Get more help|Exception is:|Where:|What went wrong:)|> (Run with|Get more help)",
        r"> Task \S+( [A-Z-]++(?<!FAILED))?$|\d+ actionable tasks?:|Deprecated Gradle features",
        r"You can use '--warning-mode|For more on this, please|Total time: |Finished at: ",
        r"\.\.\. \d+ (more|common frames)|Caused by:$|Progress \(\d|Reactor Summary",
        r".*\.\. (SUCCESS|SKIPPED)\b",
    ),
    Role.WARNING: (r"w: ",),
    Role.CRASH: (r"# +(A fatal error has been detected|SIG[A-Z]+ )|The forked VM terminated",),
    Role.INTRO: (
        r"Failed to execute goal .* on project \S+:$|(\[ERROR\] )+Some problems were encountered",
    ),
    Role.DETAIL: (r"(symbol|location|required|found|reason) *: ",),
    Role.ASSERTION: (r"([a-z]\w*+\.)+(AssertionFailedError|ComparisonFailure|AssertionError)",),
    Role.TASK: (r"> Task \S+ FAILED|Execution failed for task|\S.*\.\. FAILURE \[",),
    Role.DIAGNOSTIC: (
        r"\S+\.(java|kt|scala|groovy|xml):\[\d+(,\d+)?\] ",
        r"e: \S+\.kts?\b",
        r"-- (\[E\d+\] )?[\w ]*Error: \S+\.scala",
        r"\[ant:\w+\] \[(ERROR|WARN)\] ",
    ),
    Role.CAUSE: (
        r"Failed to execute goal (?P<why>.*: \S)?|Exception in thread ",
        r"Non-resolvable |Plugin .* (could not|was not)",
    ),
}
