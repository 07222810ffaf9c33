"""Takes passwords out of the definitions, which every viewer can read, and leaves secrets."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from posixpath import basename

from rota.definitions.importers.commands import BOURNE
from rota.definitions.importers.document import Document, JobKeys, Keys, Reason
from rota.definitions.importers.naming import Names, as_variable
from rota.definitions.importers.quoting import with_expansions

_MASK = "***"
_WORD = (
    r"pass(?:w(?:or)?d|phrase|code)|pswd|secret|token|credentials?|(?:api|access|private)[_.-]?key"
)
# The short words count only on their own, so that BYPASS, PASSIVE and $PWD are not taken.
_SHORT = r"(?<![a-z])(?:db|ftp|ora|sql|ssh|pg|store|key)?(?:pass|pw)|(?<=[\w.-])(?<!old)pwd"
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
_WORDS = re.compile(r"""[^\s"'`=;|&()<>,%]+""")
_SHORTEST = 6  # A shorter password would be found in other words by chance.


def is_password(name: str, value: str) -> bool:
    """Whether a variable holds one."""
    return (bool(_SECRET_NAME.search(name)) and _is_fixed(value)) or any(_places(value))


def masked(text: str) -> str:
    return _masking(text, _places(text))


def _masking(text: str, places: list[tuple[int, int]]) -> str:
    ends, starts = [0, *(end for _, end in places)], [*(start for start, _ in places), len(text)]
    return _MASK.join(text[end:start] for end, start in zip(ends, starts, strict=True))


def _is_fixed(value: str) -> bool:
    """A variable, a command, a path, a switch or a small number is no password."""
    refers = (
        r"\$\{.*|\$\(.*|\$\$?[A-Za-z_]\w*|\$|`.*|%%.*|(?:~|\.\.?|\$\w+)?/[\w.-]+/.*|(?:env|file):.*"
    )
    return not re.fullmatch(rf"(?is)|{refers}|[0-9]{{1,2}}|[yn]|yes|no|true|false|\*+", value)


@lru_cache(maxsize=1024)
def _places(text: str) -> list[tuple[int, int]]:
    """Where the passwords in a text begin and end, in order."""
    matches = [match for pattern in _PLACES for match in pattern.finditer(text)]
    matches += [
        match
        for match in _LOGIN.finditer(text)
        if not _NO_LOGINS.search(text, max(match.start() - 300, 0), match.start())
    ]
    return _apart(
        match.span(match.lastgroup)
        for match in matches
        if match.lastgroup and _is_fixed(match[match.lastgroup])
    )


def _apart(places: Iterable[tuple[int, int]]) -> list[tuple[int, int]]:
    apart: list[tuple[int, int]] = []
    for start, end in sorted(places):
        if not apart or start >= apart[-1][1]:
            apart.append((start, end))
    return apart


class Passwords:
    def __init__(self, document: Document) -> None:
        self._document = document
        self._names = Names(as_variable, "_")
        self._variables: dict[tuple[str, str], str] = {}
        self._known: set[str] = set()

    def remove(self) -> None:
        """All are found first, since one job may show what another job's bare word is."""
        document = self._document
        for job in document.jobs.values():
            variables = job.get("env", {}).items()
            self._known.update(value for name, value in variables if _holds_password(name, value))
            for text in (*_texts_of(job), job.get("stdin", "")):
                self._known.update(text[start:end] for start, end in _places(text))
        for name, job in document.jobs.items():
            self._from_env(name, job)
            self._from_command(name, job)
        for keys in (document, *document.calendars.values(), *document.jobs.values()):
            self._from_comments(keys)

    def _places(self, text: str) -> list[tuple[int, int]]:
        words = _WORDS.finditer(text) if self._known else ()
        known = (word.span() for word in words if self._is_known(word[0]))
        return _apart([*_places(text), *known])

    def _is_pasted(self, job: JobKeys, value: str) -> bool:
        """Whether a variable's value is a password that was found elsewhere."""
        if value not in self._known or self._is_known(value):
            return value in self._known
        return any(text[a:b] == value for text in _texts_of(job) for a, b in _places(text))

    def _is_known(self, word: str) -> bool:
        return len(word) >= _SHORTEST and word in self._known

    def _secret(self, job: JobKeys, name: str, value: str, wanted: str, place: str) -> None:
        """Jobs that had one password in one variable share the variable on the node."""
        if (name, value) not in self._variables:
            variable = self._variables[name, value] = self._names.take(wanted)
            self._document.variables[variable] = place
        job.setdefault("secrets", {})[name] = {"env": self._variables[name, value]}

    def _from_env(self, name: str, job: JobKeys) -> None:
        for variable, value in list(job.get("env", {}).items()):
            if _holds_password(variable, value) or self._is_pasted(job, value):
                del job["env"][variable]
                wanted = self._document.prefix + variable
                self._secret(job, variable, value, wanted, f"the value of {variable} in {name}")
        if job.get("env") == {}:
            del job["env"]

    def _from_command(self, name: str, job: JobKeys) -> None:
        texts, is_line = _texts_of(job), isinstance(job.body.get("run"), str)
        # Only the text that a Bourne shell is given can read a variable in that way.
        shell = job.get("shell", "sh").split()[-1] if is_line else _shell_of(texts)
        script = (0 if is_line else _script_at(texts)) if basename(shell) in BOURNE else None
        for at, text in enumerate(texts):
            if at == script:
                texts[at] = with_expansions(text, self._variables_in(name, job, text), job)
            else:
                texts[at] = self._without(job, text)
        if texts:
            job.body["run"] = texts[0] if is_line else texts
        if "stdin" in job:
            job["stdin"] = self._without(job, job["stdin"])

    def _variables_in(self, name: str, job: JobKeys, text: str) -> Iterator[tuple[int, int, str]]:
        variables: dict[str, str] = {}
        for start, end in self._places(text):
            number = len(variables) + 1
            variable = variables.setdefault(text[start:end], f"SECRET_{number}".removesuffix("_1"))
            place = f"the password that ${variable} stands for in the command of {name}"
            self._secret(job, variable, text[start:end], f"{name}_{variable}", place)
            yield start, end, f"${{{variable}}}"

    def _without(self, job: JobKeys, text: str) -> str:
        if places := self._places(text):
            job.doubt(Reason.PASSWORD, 0, f"a password is now {_MASK}. Pass it in `secrets`.")
        return _masking(text, places)

    def _from_comments(self, keys: Keys) -> None:
        keys.remarks = [self._scrubbed(text) for text in keys.remarks]
        keys.notes = [note._replace(text=self._scrubbed(note.text)) for note in keys.notes]
        if "description" in keys:
            keys["description"] = self._scrubbed(keys["description"])

    def _scrubbed(self, text: str) -> str:
        """In a sentence, a full stop may follow the password."""
        bare = text.rstrip(".")
        return _masking(bare, self._places(bare)) + text[len(bare) :]


_holds_password = lru_cache(maxsize=4096)(is_password)


def _texts_of(job: JobKeys) -> list[str]:
    run = job.body.get("run", [])
    return [run] if isinstance(run, str) else run


def _script_at(arguments: list[str]) -> int:
    """The place of the text after the last -c."""
    return max((at + 1 for at, each in enumerate(arguments) if each == "-c"), default=-1)


def _shell_of(arguments: list[str]) -> str:
    before = arguments[: max(_script_at(arguments) - 1, 0)]
    return next((each for each in reversed(before) if not each.startswith("-")), "")
