"""Patterns for formats that many tools share."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.SUMMARY: (
        r"(?i:(error:? )?\W{0,3}(found )?\d+ (errors?|problems?|issues?|failures?|violations?)"
        r"( found| in \d+ files?.*| in the same.*|, \d+ \w+.*| and \d+ \w+.*)?[.:!]?$)",
        r"(?i:(error:? )?\W{0,3}(?P<count>\d+) (of \d+ )?(tests?|specs?|checks?) failed\W*$)",
        r"(?i:(total|tests?|passed|results?|summary):? .*\bfail(ed|ures?):? +[1-9])",
        r"(?i:failed tests?( count)?: (?P<count>\d+)$)",
        r"(?i:\d+ (passed|failed|failures?|errors?)([,;] \d+ \w+)+)",
    ),
    Role.GENERIC: (
        r"(?i:(\w{0,12}error:? )?\W{0,3}(the )?([\w.-]++ ){0,2}?"
        r"((completed|failed|exit|exited|finished|ended|terminated|returned) (with )?(an? )?"
        r"(non-zero )?(exit |error |status |return )?(code|status|value)|exit (code|status))"
        r":? ?\(?-?\d*\)?\W*$)",
        r"(?i:(error:? )?\W{0,3}((some|the|one or more) )?"
        r"(build|tests?|test run|test suite|checks?|jobs?|command|compilation|script|step|lint\w*"
        r"|tasks?|process|run|validation|verification|deploy\w*|install\w*|ci|execution)?"
        r" ?(has |have )?(fail(ed|ures?)?|errors?|aborted|aborting)"
        r"( with( \d+)? errors?)?( (in|after) [\d.hms ]+|: \d+)?\W*$)",
        r"(?i:(error:? )?(command|script) .*(failed|exited) with (exit )?(code|status))",
        r"(?i:(error:? )?(something went wrong|an? (unknown |unexpected )?error "
        r"(has )?occurred)\W*$)",
        r"(?i:(error: )?command failed(: |$)|failed tasks?:)",
    ),
    Role.NOISE: (
        r"[\W_]*+$|https?://\S++$",
        r"at (async |new )?[\w$.<>/\\:@\[\]`+,-]++( ?\(| \[as |$| in )",
        r"(> *)?\d* *[|│](?! ERROR)|[\^~]++( |$)",
        r"(Download(ing|ed)|Fetching|Installing|Resolving|Receiving|Uploading|Extracting)\b"
        r"(?!.*(rror|ail))",
        r"(?!.{0,60}(?i:error|fail|cover|below)).{0,60}?\d%(\|| *\[| *$| \()",
        r"(\S+:\d+:(\d+:)? +)?(note|help): |\++ \w+( |$)(?<!\+ Received )",
        r"(?i:(see|for more (info\w*|details),? (see|visit)|learn more)\b.*https?://)",
    ),
    Role.WARNING: (
        r"(?!\[warn\] \S+\.\w+$|Warning, treated as)(?i:(\S+:\d+:? |\S+ - )?\W{0,2}warn(ing)?\b)",
        r"\w*Warning: ",
    ),
    Role.CRASH: (
        r".*(Segmentation fault|\(core dumped\)|signal: \d+, SIG|Illegal instruction|Bus error)",
        r"(\S+: line \d+: +\d+ )?Killed\b",
    ),
    Role.DETAIL: (r"(?i:[-+]? ?(expected|received|actual|got|want|but was|diff)( \w+)? *:)",),
    Role.ASSERTION: (r"AssertionError\b|[Ee]xpected .* (to|but) ",),
    Role.DIAGNOSTIC: (
        r"([A-Z]:)?[^\s:]++:\d+(:\d+)?(:| -) (fatal )?(?i:error)\b",
        r"([A-Z]:)?[^\s:]*\.\w++:\d+:\d+:? (?!\S+@v\S+ (Get|read|reading|verifying) )\S",
        r"[^\s:]*\.(md|php|ya?ml|rst):\d+[: ] ?\S",
    ),
    Role.CAUSE: (
        r"(Caused by: |Uncaught )?[\w.$\\:]*(Error|Exception)(?<!^Error)( \[\w+\])?(: | at |$)",
        r"[A-Z]\w+ (Exception|Error): |Caused by: ",
        r".{0,200}\b(CVE|GHSA|RUSTSEC|GO|PYSEC)-\w{4}-\w",
    ),
    Role.ERROR: (
        r"(?i:\W{0,3}(error|fatal|err!|critical|failed|failure|fail)\b[:!\] ])",
        r"[\w./-]++: (fatal )?(?i:error|fatal)\b|[❌✗✘✖⨯×]|npm (ERR!|error) ",
        r"(?![-+])[^\"]{0,150}\b(\w*Error|error|ERROR|fatal|FATAL): +\S",
        r"(time=\S+ )?level=(error|fatal)",
        r".{0,200}\bFAIL(ED|URE)?\b",
    ),
}
