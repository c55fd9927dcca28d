"""Patterns for JavaScript test runners, compilers, linters and package managers."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED_ON_RETRY: (r"\d+ flaky$",),
    Role.PASSED: (
        r"[✓✔√✅] +(?P<test>.+?)( \(?[\d.]+ ?m?s\)?)?$",
        r"PASS\b",
        r"added \d+ packages",
    ),
    Role.TEST: (
        r"● (?!Console$|Test suite failed|(Validation|Deprecation) |process\.exit)(?P<test>.+)",
        r"FAIL +(?P<test>(\|[^|]++\| +|\w++ +)?\S++ > .+)",
        r"(\d+\) )?(?P<test>(\[[^\]]++\] › )?[^\s:]++:\d+:\d+ › [^─]+)",
        r"\(fail\) (?P<test>.+?)( \[[\d.]+m?s\])?$",
        r"(Chrom|Firefox|Headless|Safari|Edge)[\w .]*+\([^)]++\) (?P<test>.+) FAILED$",
    ),
    Role.TEST_MENTION: (
        r"[✕×✗✖✘] +(\d+ +)?(?P<test>.+)(?<! in) \(?[\d.]+ ?m?s\)?$",
        r"✕ (?P<test>.+)",
    ),
    Role.SUITE: (
        r"FAIL +(\S++ +)?(?P<test>\S+\.[cm]?[jt]sx?)( \(| \[|$)",
        r"Vitest caught \d+ unhandled error",
    ),
    Role.SUMMARY: (
        r"Tests:? +(?P<count>\d+) failed",
        r"(?P<count>\d+) (failing|failed)$",
        r"✖ \d+ problems?|ℹ fail \d+|ESLint found too many warnings",
    ),
    Role.GENERIC: (
        r"npm (ERR!|error) (code \w+$|errno|Exit status|Failed at the|Test failed|command failed)",
        r"npm (ERR!|error) (Lifecycle script|\S+@\S+ [\w:-]+: `)",
        r"\W*(ELIFECYCLE|ERR_PNPM_RECURSIVE_\w+)|(Test Suites:|Test Files|Snapshots:) +\d+ failed",
        r"(\[warn\] )?Code style issues found|Failed to compile",
        r"✖ failing tests:|› \d+ snapshots? f",
        r"ERROR +run failed|(\S+ )?ERROR:? command finished with error",
        r"(> )?Build (failed because of|error occurred)|.*Failed with errors in \d",
        r"[x✗] Build failed in ",
    ),
    Role.NOISE: (
        r"\d+: 0x[0-9a-f]+ ",
        r"(?!expected|actual)\w+: (true|false|undefined|null),?$",
        r"npm (ERR!|error)( *$| (A complete log|This is probably not|path |command |syscall))",
        r"npm (ERR!|error) +(workspace |location |cwd |\S+debug(-\d+)?\.log|Fix the upstream"
        r"|this com)",
        r"npm (ERR!|error) +(notarget (In most|a package)|to accept an|See \S+ for"
        r"|For a full report|network (This|In most|If you|'))",
        r"npm (WARN|warn|notice)|info Visit https|> \S+@\S+ |Node\.js v\d|Ran all test suites",
        r"❯ (\S++ )?\S+:\d+:\d+$|⎯+|Serialized Error: ",
        r"(Start at|Duration|Time:) +\d|throw er|(if \(.*\) )?throw new ",
        r"(Test Suites|Snapshots|Tests): |\d+ (passing|pending|passed|skipped)\b|console\.\w+$",
        r"node:internal/|Require stack:",
        r"\d+ errors? and \d+ warnings? potentially|Progress: resolved",
        r"info If you think this is a bug|This error happened while installing",
        r"gyp (info|verb|http) ",
    ),
    Role.WARNING: (r"\d+:\d+ +[Ww]arning:? ", r"\(node:\d+\) "),
    Role.CRASH: (r"FATAL ERROR: ",),
    Role.INTRO: (r"● Test suite failed to run|error during build:$|ERROR in \S+( [\d:-]+)?$",),
    Role.DETAIL: (r"→ |Snapshot name: |Locator: |Plugin: ",),
    Role.ASSERTION: (r"(Error: )?expect\(",),
    Role.DIAGNOSTIC: (
        r"\d+:\d+ +([Ee]rror:?|✖) |Line \d+:\d+: ",
        r"(\S+ - )?error TS\d+: |Type error: |✘ \[ERROR\] ",
        r"\[warn\] \S+\.\w+$",
        r"\S++ (lint/\S+|format|organizeImports|parse) .*━",
    ),
    Role.CAUSE: (
        r"npm (ERR!|error) (ERESOLVE|notarget No|404 +(Not|')|Missing\b|Invalid: |`npm ci`"
        r"|Could not)",
        r"\W*ERR_PNPM_\w+|error (Your lockfile|Couldn't find|\S+: The engine)",
        r"➤ YN00(01|09|18|28|35|82)",
        r"\[cause\]: |Module not found: |Jest: .*coverage threshold",
    ),
}
