"""Patterns for MSBuild, NuGet, dotnet test and PowerShell."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED: (r"Passed (?P<test>.+) \[[<\d][\w .]*\]$",),
    Role.TEST: (
        r"(Failed|X) (?P<test>.+) \[[<\d][\w .]*s\]$",
        r"failed (?P<test>\S+) \([\d hms]+\)$",
    ),
    Role.TEST_MENTION: (r"\[xUnit\.net [\d:.]+\] +(?P<test>\S.*) \[FAIL\]$",),
    Role.SUMMARY: (r"Failed! +- Failed: +(?P<count>\d+)", r"\d+ Error\(s\)"),
    Role.GENERIC: (r".*\berror (MSB(3073|6006|4181|8066)|LNK1120): ",),
    Role.NOISE: (
        r"Stack Trace:|Time Elapsed |\d+ Warning\(s\)|Passed! +- |Determining projects to restore",
        r"--- End of (inner exception )?stack trace|\+ (CategoryInfo|FullyQualifiedErrorId)",
    ),
    Role.WARNING: (r".*: warning [A-Z]+\d+ ?: ",),
    Role.CRASH: (
        r"The active test run was aborted\. Reason|Testhost process .* exited with error",
    ),
    Role.INTRO: (r"Error Message:$",),
    Role.ASSERTION: (r"Assert\.\w+(\(\) Failure| failed)",),
    Role.CAUSE: (r"Unhandled exception\. ", r".*: error NU1301: "),
    Role.DIAGNOSTIC: (r".*: (fatal )?error (?!NU1301)[A-Z]+\d* ?: ",),
}
