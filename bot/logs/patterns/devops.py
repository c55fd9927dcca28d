"""Patterns for Docker, Terraform, git, apt, curl and the shell."""

from bot.logs.roles import Patterns, Role

PATTERNS: Patterns = {
    Role.PASSED: (r"#\d+ DONE ",),
    Role.GENERIC: (
        r"(Error: )?(buildx (\w+ )?failed with: )?(?i:error: )?(failed to \w+: |target \S+: )*"
        r"(process \"|executor failed running)",
        r"The command .* returned a non-zero",
        r"(Error: )?Terraform exited with code",
        r"error: [Rr]ecipe \S+ failed|task: Failed to run task",
        r"E: (Sub-process \S+ returned an error|Some index files failed|Unable to fetch some)",
        r"tar: (Child returned status|Error is not recoverable|Exiting with failure)",
    ),
    Role.NOISE: (
        r"#\d+ (CACHED|sha256:|\[|transferring|extracting|resolve|CANCELED)|Dockerfile:\d+$",
        r"[0-9a-f]{12}:? (Pull|Download|Waiting|Verifying|Extracting|Already)|(Get|Hit|Ign):\d+ ",
        r"(Selecting previously|Preparing to unpack|Unpacking|Setting up|Processing triggers) ",
        r"remote: (Counting|Compressing|Enumerating|Total)",
        r"hint: |index \w+\.\.\w+|@@ |(---|\+\+\+) [ab]/",
        r"\(use \"git |% Total +% Received|Dload +Upload",
        r"\d+ +[\d.]+[kMG]? +\d+ +[\d.]+[kMG]? +\d+ ",
        r"ERROR: failed to configure registry cache|See 'docker \w+ --help",
        r"> \[[\w -]*\d+/\d+\] [A-Z]+ |\S+[Dd]ockerfile\S*:\d+$",
    ),
    Role.DETAIL: (r"on \S+\.tf line \d+|with [\w.\[\]\"-]+,$",),
    Role.DIAGNOSTIC: (r"\^-*\^? SC\d+|CONFLICT \(",),
    Role.FILE_CHANGED: (r"diff --git |modified: +\S+$",),
    Role.CAUSE: (
        r"(<html>)?(<head>)?<title>[45]\d\d ",
        r"fatal: |E: |curl: \(\d+\) |wget: |gh: ",
        r"! \[(remote )?rejected\]|remote: (error|Permission)",
        r"(docker: )?Error response from daemon: |(ERROR: )?failed to (solve|build): ",
        r"(\S*sh|\S+\.sh): (line )?\d+: ",
        r"(cp|mv|rm|cat|ls|cd|mkdir|chmod|tar|sed|grep|gzip|unzip|ssh|jq): ",
    ),
}
