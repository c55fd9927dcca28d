"""Mask credentials in log text. GitHub masks only the secrets that are registered with it."""

import re

from bot.logs.continued_secrets import mask_continued_values
from bot.logs.named_secrets import find_named_secrets

_MASK = "***"
_TOKEN_PATTERNS = (
    r"gh[pousr]_[A-Za-z0-9_.-]{16,}",
    r"github_pat_\w{16,}",
    r"gl(?:pat|rt|dt|ptt|cbt)-[\w.-]{16,}",
    r"xox[a-z][.-][\w.-]{8,}",
    r"xapp-[\w-]{8,}",
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16,}",
    r"AIza[\w-]{30,}",
    r"ya29\.[\w.-]{20,}",
    r"GOCSPX-[\w-]{20,}",
    r"(?:npm|hf|gsk|whsec|sbp|shpat|sq[apu]|glsa|rubygems|lin_api|do[por]_v1)_[A-Za-z0-9]{24,}",
    r"(?:dckr_pat_|pypi-Ag|hv[sbr]\.|sntry[su]_|AGE-SECRET-KEY-)[\w=-]{16,}",
    r"(?:oy2|cio|dapi)(?=[A-Za-z]{0,30}\d)[A-Za-z0-9]{32,}",
    r"[sr]k_(?:live|test)_\w{10,}",
    r"sk-(?:ant-|proj-)[\w-]{16,}|sk-[A-Za-z0-9]{20,}",
    r"SG\.[\w-]{16,}+\.[\w-]{16,}",
    r"eyJ[\w-]{8,}+\.[\w.-]{8,}|eyJ[\w+/=-]{40,}",
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}",
)
_SECRET_VALUE = (
    r"""(?:(?<=')[^'\n]++|(?<=")[^"\n]++|"[^"\n]{1,500}+"?|'[^'\n]{1,500}+'?|[^\s"']++)"""
)
# Arguments are separated by a space in a shell, and by a comma and quotes in a printed list.
_GAP = r"""(?: |(?:\\?["'])?, ?(?:\\?["'])?)"""
_ARGUMENT_START = r"""(?<![^\s"',])"""
# These formats show a credential by its position and not by a name. The first group is kept.
_LABELLED_SECRET_PATTERNS = (
    r"(-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,10}-----)(?s:.+?)(?=-----END|\Z)",
    r"(://[^\s/:@]{0,200}+:)(?!\d{1,5}/)[^\s]{1,500}(?=@)",
    r"(\w:)[^\s:@]{1,200}+(?=@(?:tcp|unix)\()",
    r"((?<![\w-])PASS=|-pass\w{0,4} pass:)[^\s\"']++",
    r"(://)[\w.~%-]{20,500}+(?=@)",
    r"(hooks\.slack\.com/\w{1,20}/|discord(?:app)?\.com/api/webhooks/)[\w/-]++",
    r"(webhook\.office\.com/\w{1,20}/)[\w/@-]++",
    r"(jdbc:oracle:\w{1,9}:\w{1,99}/)[^\s@]++",
    r"""(-oauth(?:\.\S{1,99} |": ?\{ ?"[^"]{1,99}": ?"))[^\s"]++""",
    r"(api\.telegram\.org/bot)[\w:-]++",
    r"(?i)(\b(?:bearer|basic) )(?=[\w.+/~-]{0,40}[\d=])[\w.+/=~-]{16,}",
    r"(?i)([?&;](?:sig|key|code|jwt|auth|pwd|(?:x-amz-|x-goog-)?signature)=)[^\s&\"']++",
    rf"({_ARGUMENT_START}(?:-u|--user){_GAP}?+[\"']?[^\s:]{{1,100}}+:)(?!\d+\b)[^\s\"']++",
    rf"(\b(?:login|sshpass|twine|(?:mysql|mongo)[a-z]*+)\b[^\n]{{0,120}}?"
    rf"{_ARGUMENT_START}-p{_GAP}?+){_SECRET_VALUE}",
    rf"(\bnuget{_GAP}push\b[^\n]{{0,200}}?{_ARGUMENT_START}-k{_GAP}){_SECRET_VALUE}",
    rf"(\bredis-cli\b[^\n]{{0,120}}?{_ARGUMENT_START}-a{_GAP}){_SECRET_VALUE}",
    rf"(?i)(\bidentified (?:with \w{{1,40}} )?by (?=[\"'])){_SECRET_VALUE}",
    rf"(?i)(\bConvertTo-SecureString (?:-\w{{1,20}} ){{0,3}}+(?!\$)){_SECRET_VALUE}",
)


def mask(text: str) -> str:
    """Replace each credential in the text with `***`."""
    if "\n" in text:
        text = "\n".join(mask_continued_values(text.split("\n")))
    for pattern in _LABELLED_SECRET_PATTERNS:
        text = re.sub(pattern, rf"\1{_MASK}", text)
    text = _mask_named_secrets(text)
    text = re.sub(
        rf"(?:(?<![A-Za-z0-9-])|(?=gh[pousr]_|xox))(?:{'|'.join(_TOKEN_PATTERNS)})", _MASK, text
    )
    return re.sub(r"[A-Za-z0-9+/]{40,}+={0,2}", _mask_if_random, text)


def _mask_named_secrets(text: str) -> str:
    kept, position = [], 0
    for start, end in find_named_secrets(text):
        kept.append(text[position:start])
        position = end
    return _MASK.join([*kept, text[position:]])


def _mask_if_random(match: re.Match[str]) -> str:
    """Hide random base64, but not a path, a long name or a commit's hash."""
    text = match[0]
    in_words = sum(map(len, re.findall(r"[A-Z]?[a-z]{3,}|[0-9a-f]{7,}|[0-9A-F]{12,}", text)))
    mixed = text not in (text.lower(), text.upper())
    is_random = in_words < len(text) * (0.5 if text.isalnum() else 0.6)
    return _MASK if mixed and is_random and text.count("/") < 6 else text
