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
    *("no server is currently available", "couldn't respond to your request in time"),
    *("our services aren't available right now", "egress is over the account limit"),
    *("mirror sync in progress", "something went wrong while executing your query"),
)
"""These phrases mean an infrastructure failure, whichever tool prints them."""

BILLING_REFUSAL = (
    r"(?:(?:the |this )?(?:job|run|workflow) (?:was not|wasn't|could not be) started"
    r"|(?:github )?actions (?:is|are|has been|workflows)\b|recent account)"
    r".*(?:payment|billing|spending limit|budget|is locked|included minutes)"
)
"""GitHub's messages start like this when it refuses a job for billing reasons."""

NETWORK_ERRORS = (
    r"(?:read|connect|connection|operation) timed out|(?:i/o|handshake|request) timeout"
    r"|timeout (?:exceeded|was reached)|e(?:socket)?timedout|econnreset|eai_again|enetunreach"
    r"|socket hang up|connection (?:reset|broken|aborted)|network is unreachable|incompleteread"
    r"|could(?: not|n't) resolve host|temporary failure (?:in name|resolving)|server misbehaving"
    r"|unexpected disconnect|early eof|remote end hung up|rpc failed|network aborted"
    r"|bad gateway|service (?:temporarily )?unavailable|gateway time-?out"
    r"|too many (?:requests|5\d\d error)"
    r"|(?:http|status|code|error|response)\W{1,3}(?:50[0234]|52[0-4]|429)\b"
    r"|(?:success|got|status code|responded with|http/[\d.]+)\W{1,3}(?:50[0234]|52[0-4]|429)\b"
    r"|connection was (?:reset|forcibly closed)|no route to host|ehostunreach|ssl connect error"
    r"|ssl_error_syscall|(?:recv|send) failure|not closed cleanly|transfer closed with"
    r"|empty reply from server|remote host terminated|remote end closed|premature end of content"
    r"|internal_error; received from peer|gnutls recv error|getaddrinfo enotfound|: no such host"
    r"|net::(?:open|read)timeout|sockettimeoutexception|bad_record_mac|failure sending data"
)
"""These are outages on or near a line that matches `FETCHING`, or in an action's own error."""

POSSIBLE_NETWORK_ERRORS = (
    r"timed out|: timeout\b|(?:failed to|could not|couldn't|unable to) connect|unexpected eof"
    r"|connection (?:closed|failed)|internal server error|stream error|network error"
    r"|deadline exceeded|error sending request|broken pipe|error while copying content"
    r"|\b50[0234] server error|error occurred while sending the request"
    r"|httpclient\.timeout|download archive .{1,300} after \d+ attempts"
)
"""These are outages only on a line that also matches `FETCHING`."""

WELL_KNOWN_HOSTS = (
    r"github(?:usercontent)?\.com|pypi\.org|pythonhosted|npmjs\.(?:org|com)|yarnpkg\.com"
    r"|crates\.io|golang\.org|rubygems\.org"
    r"|maven\.(?:apache\.)?org|gradle\.org|docker\.(?:io|com)|ghcr\.io|quay\.io"
    r"|nuget\.org|packagist\.org|ubuntu\.com|debian\.org|anaconda\.(?:org|com)|huggingface\.co"
    r"|nodejs\.org|rust-lang\.org|go\.dev|dl\.google\.com|gcr\.io|registry\.k8s\.io|public\.ecr\.aws"
    r"|mcr\.microsoft\.com|alpinelinux\.org|fedoraproject\.org|hashicorp\.com|terraform\.io"
    r"|cocoapods\.org|pub\.dev|hex\.pm|jitpack\.io|sonatype\.(?:org|com)|maven\.org|sigstore\.dev"
    r"|rustup\.rs|dl\.k8s\.io|helm\.sh|python\.org|astral\.sh|codecov\.io|sourceforge\.net"
)
ACTION_DOWNLOAD = r"action download info|download (?:immutable )?action|codeload\.github\.com"
"""The runner prints these while it fetches a job's actions from GitHub."""
FETCHING = (
    r"(?:fail\w*|error|not|unable)\W(?:to |while )?(?:download|clon(?:e|ing)|pull)(?:ing)?\b"
    r"|\bdownload(?:ing)? (?:of |from |failed|error)|could not (?:transfer|install|(?:get|head) ')"
    r"|^fatal: (?:unable to access|early eof|expected (?:flush|'packfile)|the remote|fetch-pack)"
    r"|^error: rpc"
    r"|^(?:e|gh|tar|gzip): "
    r"|^npm \S+ (?:network|code|errno|5\d\d) |err_pnpm_\w*fetch|from daemon|service index|condahttp"
    r"|failed to (?:resolve source|do request|copy|fetch \w+ token)|\.(?:tar\.\w+|tgz|zip)\b"
    r"|as a dependency of package|unable to update registry|failed to fetch:? `?https?:"
    r"|remotefetcher|could not fetch specs|could not be downloaded|^ssh: connect to host \S+ port"
    r"|failed to (?:create|finalize|list|get\w*)artifact|failed to (?:push|install provider)"
    r"|^received unexpected http status|network failure seems|yn\d{4}: .{0,4}(?:request|http)error"
    rf"|{ACTION_DOWNLOAD}"
    rf"|(?://|\[|notfound |host\W{{1,2}}|to |lookup |again )[\w.-]{{0,40}}(?:{WELL_KNOWN_HOSTS})"
)
DOWNLOAD_COMMAND = (
    r"\bcurl\b.*(?:\| *(?:sudo )?(?:(?:ba|z)?sh|tar|gpg|python3?)\b|/install\b"
    r"| (?:-[a-z]*o|--output|--remote-name|>) (?!/dev/null))"
    r"|(?:sh -c \"\$|sh <)\(curl |\bwget (?!.*(?:--spider|/dev/null))"
    r"|\b(?:install|download|fetch)[\w-]*\.sh\b"
)
"""These commands save or run what they fetch."""
PROBE = r"health|\bready|\blive(?:z|ness)|\bping\b|smoke|staging|preview|\bwait|/api/| -x "
"""These suggest a request to the project's own server."""
NO_SUCH_HOST = r"could(?: not|n't) resolve host|enotfound|no such host"
"""A DNS failure may be a mistyped or retired name, so it counts only for a well-known host."""
LINK_CHECKERS = (
    r"lychee|link[-_ ]?(?:check|inator|spector)|check[-_ :]?links|html-?(?:proofer|test)"
)
"""For a link checker, an unreachable host is a finding and not an outage."""
LOCAL_HOSTS = (
    r"localhost|\b(?:(?:127|10|0)\.\d+|192\.168|172\.(?:1[6-9]|2\d|3[01]))\.\d+\.\d+(?::| port)"
    r"|::1\b|127\.0\.0\.1|0\.0\.0\.0|\.(?:local|invalid|test)\b"
    r"|(?:://|resolve host: |connect to (?:host )?)[\w-]++(?::\d| port|$)"
)
NOT_AN_OUTAGE = (
    rf"{LOCAL_HOSTS}"
    r"|assert|expect(?!ed )|\bexpected(?! flush| 'packfile)|mock|simulat"
    r"|retrying|will retry|\b40[134] |: 40[134]\b"
    r"|\b(?:test|spec|scenario) ['\"“]"
)
"""These rule out an outage: local hosts, test output, a pending retry and HTTP refusals."""

PERMANENT_ERRORS = (
    r"manifest unknown|manifest for \S+ not found|no matching (?:manifest|version|distribution)"
    r"|(?:repository|package|module|tag|ref|branch|image)\b.{0,120} (?:not found|does not exist)"
    r"|: not found|\be40[134]\b|\b40[14]\b(?![.:/-]\d)|unauthorized|denied|authentication failed"
    r"|unable to (?:locate package|resolve action)|no installation candidate|unknown revision"
    r"|couldn't find remote ref|not our ref|could not find artifact|eresolve|etarget"
    r"|unmet dependencies|forbidden(?!.*rate limit)|error: 403"
)
"""A server answered, and a retry would get the same answer."""
DAMAGED_ARCHIVE = (
    r"zip end header not found|error (?:in opening zip|on zipfile|reading zip)"
    r"|truncated (?:zip|tar)"
    r"|unexpected end of (?:zlib|archive|file)|unexpected eof in archive|invalid or corrupt jarfile"
    # From gzip itself, this usually means that a wrong address returned an error page.
    r"|(?<!stdin: )(?<!gz: )not in gzip format"
)
DOWNLOAD_STARTED = r"^downloading:? (?:from )?https?://|preparing sdk package"
"""A damaged archive is an outage only near one of these lines."""
MISSING_OUTPUT = (
    r"no such file|not found|cannot find|could not find|does not exist|missing|no (?:output|files)"
    r"|(?:earlier|previous) (?:\w+ )?step|enoent"
)
"""These errors may be the result of a build that failed unnoticed in an earlier step."""

WARNINGS_ARE_ERRORS = (
    r"warnings? (?:found and -werror|(?:are |being )?(?:treated )?as errors?|in strict mode)"
    r"|too many warnings|warnings-as-errors option|checkstyle (?:rule )?violations?"
)
RETRY = r"\bre-?(?:try|trying|run|running)\b|\battempt #?\d|last.fail|--lf\b|--repeat"
OUTAGE_CONSEQUENCES = (
    r"network|connect|retry|try again|attempts|proxy|index-pack|rate limit|\b(?:disk|space)\b"
    r"|\b(?:fail\w*|error|not|unable) (?:to |while )?(?:fetch|writ|restore)|error\(s\)"
    r"|^(?:errno|code|syscall|request-?id|status|url|headers|data)\b|^'|^[\w-]+: \S+,$"
    r"|^(?:rsync|scp)\b|read from remote repository|correct access rights|the repository exists"
    r"|githubstatus|request failed after|max retries|^elapsed: |http error occurred"
    r"|yn0000: .{0,4}(?:completed in|failed with errors)"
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
