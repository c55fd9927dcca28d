"""Patterns for RSpec, minitest, RuboCop, Bundler, PHPUnit, Pest, PHPStan, PHPCS and Composer."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.TEST: (
        r"rspec '?\./\S++ # (?P<test>.+)",
        r"(Failure: |Error: )?(?P<test>[A-Z][\w:]*+#test_[^\[]*?)( \[\S+\])?:$",
        r"\d+\) (?P<test>[A-Z][\w\\]*+::\w++( with data set (#\d+|\"[^\"]*+\"))?)($| \()",
        r"FAILED {2,}(?P<test>\S++ > .+?)( {2,}\S+)?$",
    ),
    Role.SUMMARY: (
        r"\d+ examples?, (?P<count>\d+) failures?",
        r"\d+ (runs|tests), \d+ assertions, (?P<count>\d+) failures",
        r"Tests: \d+, Assertions: \d+, (Errors|Failures): (?P<count>\d+)",
        r"\d+ files? inspected, \d+ offenses?|FOUND \d+ ERRORS?|There (was|were) \d+ (fail|error)",
    ),
    Role.GENERIC: (
        r"(FAILURES|ERRORS)!$|Failed examples:|rake aborted!|Script .* returned with error code",
        r"Your requirements could not be resolved|Failure:$",
    ),
    Role.NOISE: (
        r"(# |from )?\S+:\d+:in [`'][^']*+'$|#\d+ (\S+\(\d+\): |\{main\})|\S+\.php:\d+$",
        r"Finished in [\d.]+|Randomized with seed|\(See full trace|(bin/)?rails test \S+$",
        r"[\w:-]+ \[-\S+\] \[",
    ),
    Role.WARNING: (r"(PHP )?(Deprecated|Notice): ",),
    Role.INTRO: (
        r"Problem \d+$|An error occurred while loading \S+$",
        r"In \S+\.php line \d+:$",
        r"\d+\) \S+\.php:\d+$|(\w++\\)+\w*(Exception|Error)$",
    ),
    Role.ASSERTION: (r"Failure/Error: |Failed asserting that ",),
    Role.DIAGNOSTIC: (
        r"\d+ +\| ERROR +\| ",
        r"(PHP )?(Fatal|Parse) error: ",
        r"\d+\) \S+\.php\b",
    ),
    Role.CAUSE: (
        r"\S+:\d+:in [`'][^']*+': ",
        r"Could not find (gem|compatible versions)|Your bundle (only supports|is locked)",
        r"An error occurred while installing|- Root composer\.json .*(?P<why>could not be found)",
        r"Your Ruby version is|- \S+ .*\brequires? \S+ .{0,80}(?P<why>->(?! satisfiable)|but)",
    ),
}
