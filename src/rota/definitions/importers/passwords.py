"""Finds passwords in variables, commands and comments."""

import re
from collections.abc import Iterable
from functools import lru_cache

MASK = "***"
_WORD = (
    r"pass(?:w(?:or)?d|phrase|code)|pswd|secret|token|credentials?|(?:api|access|private)[_.-]?key"
)
# The short words count only on their own, so that BYPASS, PASSIVE and $PWD are not taken.
_SHORT = r"(?<![a-z])(?:db|ftp|ora|sql|ssh|pg|store|key)?(?:pass|pw|creds?)|(?<=[\w.-])(?<!old)pwd"
_NAME = rf"(?:{_WORD}|{_SHORT})(?![a-z])"
# A name that ends so says where the password is, or something about it.
_ABOUT = r"file|path|dir|url|uri|id|name|user|days|ttl|length|type|mode|count|stdin|env"
_SECRET_NAME = re.compile(rf"(?i){_NAME}(?![\w.-]*(?:{_ABOUT})s?$)")
_VALUE = r"""(?:"(?P<a>[^"\n]{1,500})"|'(?P<b>[^'\n]{1,500})'|(?P<c>(?:\\.|[^\s"'`;&|<>()\\])+))"""
_NEAR = r"\b[^\n;|&]{0,300}?\s"  # within the same command
_QUOTED_OR_NOT = r"""(?:\\?"(?P<a>[^"\\\n]{1,200})\\?"|(?P<c>[^\s"'@/;|&]{1,200}))"""
_PLACES = [
    re.compile(pattern)
    for pattern in (
        # By the name of a variable, an option or a setting
        rf"(?i)(?:{_NAME}|(?<![\w$])pwd)(?:_\w{{1,20}}(?<!file)(?<!path)(?<!dir)(?<!url))?"
        rf"(?:=|\"?: ?(?=\S)){_VALUE}",
        rf"(?i)(?<!\S)--?(?:[a-z]{{1,20}}[_-]){{0,3}}(?:{_NAME}|pwd) +(?!-){_VALUE}",
        rf'(?i){_NAME}\w{{0,40}}"? +value(?:=|: ?){_VALUE}',
        r"(?i)\bpassword(?: is)? +(?=\S{0,99}[0-9])(?P<c>[a-z][^\s\"'`;&|<>(),]{5,99})",
        rf"\becho +{_VALUE} *\| *(?:sudo -S|kinit|su )",
        # In a URL, a header or a login
        r"(?<=://)[^\s/:@]{0,200}:(?P<c>[^\s/]{1,500})@",
        r"(?i)\b(?:authorization: *(?:basic|bearer|token)) +(?P<c>[\w.~+/=-]+)",
        rf"(?i)\b(?:identified by|connect to \S+ user \S+ using|quote pass) +{_VALUE}",
        r"(?im)(?:^|(?<=%))[ \t]*user [^\s%]+ +(?P<c>[^\s%]+)(?=[ \t]*$|%)",
        rf"(?i)\b(?:sqlplus|sqlldr|rman|expdp|impdp|exp|imp|target|connect){_NEAR}(?:userid=)?"
        rf"""["']?[\w$#]{{1,128}}/{_QUOTED_OR_NOT}(?![^\s"'@;])""",
        rf"\bjdbc:oracle:\w+:[\w$#]{{1,128}}/{_QUOTED_OR_NOT}@",
        # By a tool's own option
        rf"(?i:\b(?:isql|sqlcmd|osql|bcp|tsql|sqsh|dbisql)){_NEAR}-P *(?!-){_VALUE}",
        rf"\s-U *[\w$]{{1,128}} +(?:-S *\S{{1,128}} +)?-P *(?!-){_VALUE}",
        rf"\b(?:mysql\w*|mariadb[\w-]*|7za?){_NEAR}-p{_VALUE}",
        rf"\bsshpass +-p *{_VALUE}",
        rf"\b(?:mongo\w*|beeline|cqlsh|docker login|ncftp\w*|pmcmd){_NEAR}-p +(?!-){_VALUE}",
        rf"\bpmrep{_NEAR}-x +{_VALUE}",
        rf"\b(?:zip|unzip){_NEAR}-P +{_VALUE}",
        rf"\bredis-cli{_NEAR}-a +{_VALUE}",
        rf"\b(?:ldap\w+|vsql){_NEAR}-w *{_VALUE}",
        rf"""\b(?:curl|lftp|smbclient){_NEAR}(?:-[uU]|--user)[ =]?["']?[^\s:,%]{{1,200}}[:,%]"""
        r"""(?P<c>[^\s"']+)""",
    )
]
# Any program may be given a database login, but to these the same form is a path or an image.
_LOGIN = re.compile(rf"(?<![\w/.:-])[A-Za-z][\w$#]{{0,127}}/{_QUOTED_OR_NOT}@(?!sha256:)[A-Za-z/$]")
_NO_LOGINS = re.compile(
    r"\b(?:zfs|btrfs|docker|podman|rsync|scp|git|npm|pip|kubectl|cp|mv|rm|ls|tar) [^;|&\n]*$"
)


@lru_cache(maxsize=4096)
def is_password(name: str, value: str) -> bool:
    """Whether a variable holds one."""
    # No shell reads a variable's value, so there a $ is mostly just part of the password.
    is_fixed = _is_fixed(value) or re.fullmatch(r"\$\w*[a-z]\w*", value)
    return bool((is_fixed and _SECRET_NAME.search(name)) or places_in(value))


def masked(text: str) -> str:
    return masking(text, places_in(text))


def masking(text: str, places: list[tuple[int, int]]) -> str:
    ends, starts = [0, *(end for _, end in places)], [*(start for start, _ in places), len(text)]
    return MASK.join(text[end:start] for end, start in zip(ends, starts, strict=True))


def _is_fixed(value: str) -> bool:
    """A variable, a command, a path, a switch or a small number is no password."""
    refers = (
        r"\$\{.*|\$\(.*|\$\$?[A-Za-z_]\w*|\$|`.*|%%.*|(?:~|\.\.?|\$\w+)?/[\w.-]+/.*|(?:env|file):.*"
    )
    return not re.fullmatch(rf"(?is)|{refers}|[0-9]{{1,2}}|[yn]|yes|no|true|false|\*+", value)


@lru_cache(maxsize=1024)
def places_in(text: str) -> list[tuple[int, int]]:
    """Where the passwords in a text begin and end, in order."""
    matches = [match for pattern in _PLACES for match in pattern.finditer(text)]
    matches += [
        match
        for match in _LOGIN.finditer(text)
        if not _NO_LOGINS.search(text, max(match.start() - 300, 0), match.start())
    ]
    return apart(
        match.span(match.lastgroup)
        for match in matches
        if match.lastgroup and _is_fixed(match[match.lastgroup])
    )


def apart(places: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    found: list[tuple[int, int]] = []
    for start, end in sorted(places):
        if not found or start >= found[-1][1]:
            found.append((start, end))
    return found
