"""Patterns for Python test runners, type checkers, linters, installers and Sphinx."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED_ON_RETRY: (
        r"The following tests failed and then succeeded[^\[]*\['(?P<test>.+)'\]",
    ),
    Role.PASSED: (
        r"(\[gw\d+\] \[ *\d+%\] )?PASSED (?P<test>\S++)",
        r"(?P<test>[^\s:]++::.+) PASSED\b",
    ),
    Role.TEST: (
        r"(\[gw\d+\] \[ *\d+%\] )?(SUB)?(FAILED|ERROR) (\[[\d.]+s\] )?"
        r"(?P<test>[^\s:\[]++(?<=\.py)(?=$| - )|[^\s:]++::[^\s\[]++(\[.*?\](?= - |$)|\[.*)?)"
        r"( - (?P<why>.))?",
        r"(FAIL|ERROR|UNEXPECTED SUCCESS): (?P<test>\w++ \(\w++\.[\w.]++\).*)",
    ),
    Role.TEST_MENTION: (
        r"(?P<test>[^\s:]++::.+) (FAILED|ERROR)( +\[ *\d+%\])?$",
        r"_{3,}+ (ERROR (at \w+ of|collecting) )?(?P<test>(?!summary )\w.*) _{3,}$",
        r"(?P<test>\w++ \([\w.]++\)) \.\.\. (FAIL|ERROR)$",
        r'File "[^"]++", line \d+ in (?P<test>test_\w+)$',
    ),
    Role.SUITE: (r"\w.{0,150}?\.\.\.Failed$",),
    Role.FILE_CHANGED: (r"(reformatted|Fixing) \S+\.\w+$",),
    Role.SUMMARY: (
        r"(=++ )?(?P<count>\d+) failed(, \d+ \w+| in [\d.]+ ?s)",
        r"=++ (\d+ \w+, )*\d+ errors? in ",
        r"FAILED \((failures|errors)=(?P<count>\d+)",
        r"\d+ files? (would be )?reformatted",
    ),
    Role.GENERIC: (
        r"!+ (Interrupted: \d+ errors? during|stopping after|xdist\.dsession)",
        r"nox > (Command .* failed with exit code|Session \S+ failed)",
        r"[\w.-]++: (exit \d+ \(|FAIL (code|✖)|commands failed)|evaluation failed :\(",
        r"ERROR: +(InvocationError|[\w.-]+: commands failed)",
        r"(subprocess\.)?CalledProcessError: Command",
        r"error: (subprocess-exited-with-error|metadata-generation-failed|legacy-install-failure)",
        r"× (Encountered error while|.* did not run successfully)",
        r"error: command .* failed with exit",
        r"- (exit code: \d+|files were modified by this hook)",
    ),
    Role.NOISE: (
        r"Traceback \(most recent|During handling of the above|The above exception was",
        r'File "[^"]++", line \d+|Extension modules: ',
        r"[^\s:]++:\d+: (in \S+|\w+(Error|Exception|Failure))$|E$|raise \w",
        r"(\[gw\d+\] \[ *\d+%\] )?(XFAIL|XPASS|SKIPPED|RERUN)\b|[^\s:]++::.* (SKIPPED|XFAIL|RERUN)",
        r"(\S++ )?[.sxXFER]++ +\[ *\d+%\]$|[.sxFE]{3,}$|Ran \d+ tests? in",
        r"={3,}+ .* ={3,}$|-{3,}+ .* -{3,}$",
        r"(Collecting|Requirement already satisfied:|Using cached|Successfully installed) ",
        r"\[notice\] |note: This (error originates|is an issue with)|hint: See above",
        r"ERROR: (pip's dependency resolver does not|Ignored the following|ResolutionImpossible)",
        r"\w.{0,150}?\.\.\.(\(no files to check\))?(Passed|Skipped)$|- duration: ",
        r"\[\*\] \d+ fixable|Oh no! |All done! |(│ )?exit code: \d+$|╰─> (See above|\[\d+ lines)",
    ),
    Role.WARNING: (r"[^\s:]++:\d+: \w*Warning: ",),
    Role.CRASH: (
        r".*Fatal Python error: ",
        r"Windows fatal exception: |worker '\w+' crashed|\++ Timeout \++$",
    ),
    Role.INTRO: (r"Warning, treated as error:|(Extension|Configuration|Sphinx) error\b.*:$",),
    Role.DETAIL: (r"- hook id: |E {5,}\S|E +[-+?] ",),
    Role.ASSERTION: (r"E {2,}(assert|AssertionError|Failed:)",),
    Role.DIAGNOSTIC: (
        r"[^\s:]++:\d+:(\d+:)? [A-Z]{1,5}\d{3,4}\b",
        r"[A-Z]{1,5}\d{3,4} (\[\*\] )?[A-Z`]",
        r"[Ww]ould reformat:? \S+\.\w+$",
        r"ERROR: \S++ Imports are incorrectly sorted",
    ),
    Role.CAUSE: (
        r"E {2,}\S",
        r"ERROR: (Could not (find|install|open|build)|No matching|Cannot install|Package )",
        r"(ERROR: |FAIL )(Coverage failure|Required test coverage)|Coverage failure: ",
        r"× (No solution found|Failed to)|[╰├]─▶ |Because .* depends on",
        r"pyproject\.toml changed significantly",
    ),
}
