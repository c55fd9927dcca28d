"""Phrases that are significant anywhere in a line. All are matched against lower-case text."""

CAUSES = (
    *("command not found", ": not found", "no such file or directory", "permission denied"),
    *("is not recognized as", "cannot find", "could not find", "couldn't find", "unable to locate"),
    *("could not resolve", "unable to resolve", "no matching version", "does not exist"),
    *("out of memory", "cannot allocate memory", "unbound variable", "syntax error"),
    *("not accessible by integration", "bad credentials", "unauthorized", "access denied"),
    *("authentication failed", "manifest unknown", "address already in use", "test failure:"),
)
HINTS = (
    r"(?<![\w/.=-])(?<!\b0 )(?<!\bno )(?:errors?|fail(?:ed|ures?|s|ing)?|fatal|exception|cannot"
    r"|can't|could not|couldn't|unable to|invalid|missing|not found|denied|refused|timed out"
    r"|unexpected|mismatch|forbidden|unsupported|unknown|out of date|outdated|not up.to.date|must"
    r"|please|violations?|vulnerabilit\w+|conflicts?|exceed(?:s|ed)|not (?:allowed|formatted|set)"
    r"|(?:does|did) not|incorrect|broken|differs?)(?![\w/=-]|\.\w|: 0\b)"
    r"|\w\.[a-z]{1,7}:\d++(?![\w/.])"
)

OUTAGES = (
    *("no space left on device", "not enough space on the disk", "disk quota exceeded"),
    *("api rate limit exceeded", "secondary rate limit", "pull rate limit", "toomanyrequests:"),
    *("failed to download action", "download has timed out", "hash sum mismatch"),
    *("could not get lock /var/lib/", "cannot connect to the docker daemon"),
    *("could not fetch content descriptor", "you are running out of disk space"),
)
"""These phrases mean an infrastructure failure, whichever tool prints them."""

NETWORK_ERRORS = (
    r"(?:read|connect|connection|operation) timed out|(?:i/o|handshake|request) timeout"
    r"|timeout (?:exceeded|was reached)|e(?:socket)?timedout|econnreset|eai_again|enetunreach"
    r"|socket hang up|connection (?:reset|broken|aborted)|network is unreachable|incompleteread"
    r"|could(?: not|n't) resolve host|temporary failure (?:in name|resolving)|server misbehaving"
    r"|unexpected disconnect|early eof|remote end hung up|rpc failed|network aborted"
    r"|bad gateway|service (?:temporarily )?unavailable|gateway time-?out"
    r"|too many (?:requests|5\d\d error)"
    r"|(?:http|status|code|error|response)\W{1,3}(?:50[0234]|429)\b"
)
"""These are outages on or near a line that matches `FETCHING`, or in an action's own error."""

POSSIBLE_NETWORK_ERRORS = (
    r"timed out|: timeout\b|(?:failed to|could not|couldn't|unable to) connect|unexpected eof"
    r"|connection (?:closed|failed)|internal server error|stream error|network error"
)
"""These are outages only on a line that also matches `FETCHING`."""

WELL_KNOWN_HOSTS = (
    r"github(?:usercontent)?\.com|pypi\.org|pythonhosted|npmjs|yarnpkg|crates\.io|golang\.org"
    r"|maven\.(?:apache\.)?org|gradle\.org|docker\.(?:io|com)|ghcr\.io|quay\.io|rubygems"
    r"|nuget\.org|packagist|ubuntu\.com|debian\.org|anaconda|huggingface\.co"
)
FETCHING = (
    r"(?:fail\w*|error|not|unable)\W(?:to |while )?(?:download|clon(?:e|ing)|pull)(?:ing)?\b"
    r"|\bdownload(?:ing)? (?:of |from |failed|error)|could not (?:transfer|install|(?:get|head) ')"
    r"|^fatal: (?:unable to access|early eof|the remote|fetch-pack)|^error: rpc"
    r"|^(?:e|gh|tar|gzip): "
    r"|^npm \S+ (?:network|code|errno|5\d\d) |err_pnpm_\w*fetch|from daemon|service index|condahttp"
    r"|failed to (?:resolve source|do request|copy|fetch \w+ token)|\.(?:tar\.\w+|tgz|zip)\b"
    rf"|(?://|host\W{{1,2}}|to |lookup |again )[\w.-]{{0,40}}(?:{WELL_KNOWN_HOSTS})"
)
NO_SUCH_HOST = r"could(?: not|n't) resolve host"
"""A DNS failure may be a mistyped or retired name, so it counts only for a well-known host."""
LINK_CHECKERS = (
    r"lychee|link[-_ ]?(?:check|inator|spector)|check[-_ :]?links|html-?(?:proofer|test)"
)
"""For a link checker, an unreachable host is a finding and not an outage."""
NOT_AN_OUTAGE = (
    r"localhost|\b(?:(?:127|10|0)\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+:|::1\b"
    r"|127\.0\.0\.1|0\.0\.0\.0|\.(?:local|invalid|test)\b"
    r"|(?:://|resolve host: |connect to )[\w-]++(?::\d| port|$)"
    r"|assert|expect(?!ed )|\bexpected|mock|simulat|retrying|will retry|\b40[134] |: 40[134]\b"
)
"""These rule out an outage: local hosts, test output, a pending retry and HTTP refusals."""

WARNINGS_ARE_ERRORS = (
    r"warnings? (?:found and -werror|(?:are |being )?(?:treated )?as errors?|in strict mode)"
    r"|too many warnings|warnings-as-errors option|checkstyle (?:rule )?violations?"
)
RETRY = r"\bre-?(?:try|trying|run|running)\b|\battempt #?\d|last.fail|--lf\b|--repeat"
OUTAGE_CONSEQUENCES = (
    r"network|connect|retry|try again|attempts|proxy|index-pack|rate limit|\b(?:disk|space)\b"
    r"|\b(?:fail\w*|error|not|unable) (?:to |while )?(?:fetch|writ|restore)|error\(s\)"
    r"|^(?:errno|code|syscall|request-?id|status|url|headers|data)\b|^'|^[\w-]+: \S+,$"
)
"""Lines with these phrases may follow an outage without being a separate failure."""

VAGUE_ERRORS = (
    r"\b(?:see|check the) (?:\w+ ){0,2}(?:above|logs?|console|report|output)|(?:for|more) details"
    r"|exit(?:ed)? (?:with|code|value|status)|\(code \d|segmentation fault|\bkilled\b"
    r"|found (?:errors|problems|issues)|(?:errors|problems|issues) found"
    r"|\d (?:\w+ ){0,2}(?:vulnerabilit|violation|failures|bugs)"
    r"|failed(?: to start)?\W*$"
)
"""These errors say only that something failed, how often, or where to look."""
