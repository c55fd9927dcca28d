"""Patterns for Cargo, rustc, Clippy, rustfmt and nextest."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED_ON_RETRY: (r"(TRY \d+ PASS|FLAKY \d+/\d+) \[[^\]]++\] (\([^)]++\) )?(?P<test>.+)",),
    Role.PASSED: (
        r"test (?P<test>.+) \.\.\. ok$",
        r"PASS \[[^\]]++\] (\([^)]++\) )?(?P<test>.+)",
    ),
    Role.TEST: (
        r"(TRY \d+ )?(FAIL|SIG[A-Z]+|TIMEOUT|ABORT) \[ *[\d.]+s\] (\([^)]++\) )?(?P<test>.+)",
        r"test (?P<test>.+) \.\.\. FAILED$",
    ),
    Role.TEST_MENTION: (r"---- (?P<test>.+) stdout ----$",),
    Role.SUMMARY: (
        r"test result: FAILED\. \d+ passed; (?P<count>\d+) failed",
        r"Summary \[[^\]]++\] .* (?P<count>\d+) failed",
    ),
    Role.GENERIC: (
        r"error: (could not compile|aborting due to|test (run )?failed|doctest failed"
        r"|\d+ targets? f)",
        r"(error: )?process didn't exit successfully(?!.*signal)|failures:$",
    ),
    Role.NOISE: (
        r"(Compiling|Checking|Fresh|Documenting) \S+ v\d|test result: ok|test .* \.\.\. ignored",
        r"note: (run with `RUST_BACKTRACE|Some details are omitted)|stack backtrace:",
        r"For more information about (this|an) error|Some errors have detailed",
        r"= (note|help): (?!.*rror)",
        r"warning: build failed, waiting|\d+: +(0x\w+ - )?[<\w]\S*(::|_unwind)|running \d+ tests?$",
    ),
    Role.CRASH: (r"thread '[^']*+' (\(\d+\) )?has overflowed",),
    Role.INTRO: (r"thread '[^']*+' (\(\d+\) )?panicked at \S+:$", r"--- stderr$"),
    Role.DETAIL: (r"--> \S|(left|right): |(Title|Solution): +\S",),
    Role.ASSERTION: (r"assertion (`[^`]*+` )?failed",),
    Role.TASK: (r"error: (failed to run custom build command|linking with \S+ failed)",),
    Role.DIAGNOSTIC: (r"error\[[\w-]+\]: ", r"Diff in \S+( at line |:)\d+"),
    Role.CAUSE: (
        r"thread '[^']*+' (\(\d+\) )?panicked at",
        r"error: (failed to|package) ",
    ),
}
