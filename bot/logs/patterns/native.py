"""Patterns for GCC, Clang, linkers, Make, Ninja, CMake, CTest, Meson, GoogleTest and Bazel."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED_ON_RETRY: (r"(?P<test>//\S++) +FLAKY",),
    Role.PASSED: (
        r"\[ +OK \] (?P<test>\S+)",
        r"(\d+/\d+ )?Test +#\d+: (?P<test>\S++) [. ]*+Passed",
        r"(?P<test>//\S++) +(\(cached\) )?PASSED",
    ),
    Role.TEST: (
        r"\[  FAILED  \] (?P<test>[\w/]++\.[\w/]++)",
        r"\d+ - (?P<test>.+) \((Failed|SEGFAULT|Timeout|ILLEGAL|Not Run|Subprocess \w+"
        r"|Child \w+)\)",
        r"(?P<test>//\S++) +(FAILED|TIMEOUT) in ",
        r"\d+/\d+ (?P<test>\S.{0,150}?) (?<=\S ) *+(FAIL|TIMEOUT) +[\d.]+s",
    ),
    Role.TEST_MENTION: (r"\d+/\d+ Test +#\d+: (?P<test>\S++) \.*+ ?(\*\*\*|Subprocess|Child)",),
    Role.SUMMARY: (
        r"\d+% tests passed, (?P<count>\d+) tests? failed",
        r"\[  FAILED  \] (?P<count>\d+) tests?|\d+ FAILED TESTS?|Executed \d+ out of \d+ tests?",
        r"\d+ (warnings? and \d+ )?errors? generated",
    ),
    Role.GENERIC: (
        r"\S*make(\.exe)?(\[\d+\])?: (\*\*\* (\[.*\] Error|Waiting for)|Target .* not remade)",
        r"ninja: build stopped|compilation terminated|cc1\w*: (all|some) warnings being treated",
        r"\S+: error: (ld returned|linker command failed)|ld: symbol\(s\) not found",
        r"(-- )?Configuring incomplete|Errors while running CTest|The following tests FAILED",
        r"(ERROR|FAILED): Build did NOT complete|Target \S+ failed to build",
    ),
    Role.NOISE: (
        r"\S*make(\[\d+\])?: (Entering|Leaving)|In file included from|from \S+:\d+[:,]$",
        r"\[ *\d+(%|/\d+)\] (Building|Compiling|Linking|Built|Generating)|\[( RUN|[-=]{10})",
        r"-- (Looking for|Performing Test|Check|Detecting|Found)|checking .*\.\.\. ",
        r"\S+: (In (member |static member )?function|In instantiation|At top level)|Call Stack \(",
        r"\S*(gcc|g\+\+|clang(\+\+)?|c\+\+|/cc) +-|Use --verbose_failures|Start +\d+: ",
    ),
    Role.CRASH: (
        r"(==\d+==)?(ERROR|SUMMARY|WARNING): \w+Sanitizer",
        r"terminate called |.*: Assertion [`'].{0,200} failed\.$",
    ),
    Role.INTRO: (
        r"CMake Error( at \S+ \(\w+\)| in \S+)?:$",
        r"\S+:\d+: (Failure|FAILED:)$",
        r"Undefined symbols for architecture",
    ),
    Role.DETAIL: (r"Which is: |>>> referenced by|Value of: ",),
    Role.TASK: (r"FAILED: (\[code=\d+\] )?\S+\.\w+( |$)|ERROR: \S+BUILD\S* .* failed: \(Exit",),
    Role.DIAGNOSTIC: (
        r".*(undefined reference to|multiple definition of|undefined symbol:|duplicate symbol)",
        r'"[^"]++", referenced from:',
    ),
    Role.CAUSE: (
        r"CMake Error|configure: error: |ninja: error: |\S*make(\[\d+\])?: \*\*\* ",
        r"\S*\bld(\.\w+)?: (error: |cannot |library )",
    ),
}
