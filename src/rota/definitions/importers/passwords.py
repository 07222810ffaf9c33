"""Takes passwords out of the definitions, which every viewer can read, and leaves secrets."""

import re
from collections.abc import Iterator
from functools import lru_cache
from posixpath import basename
from typing import Any

from rota.definitions.importers.commands import BOURNE, with_expansions
from rota.definitions.importers.document import Document, JobKeys, Keys, Reason
from rota.definitions.importers.naming import Names, as_variable

_MASK = "***"
_WORD = r"pass(?:w(?:or)?d|phrase|code)|secret|token|credentials?|(?:api|access|private)[_.-]?key"
# The short words count only on their own, so that BYPASS, PASSIVE and $PWD are not taken.
_SHORT = r"(?<![a-z])(?:db|ftp|ora|sql|ssh|pg|store|key)?(?:pass|pw)|(?<=[\w.-])(?<!old)pwd"
_NAME = rf"(?:{_WORD}|{_SHORT})(?![a-z])"
# A name that ends so says where the password is, or something about it.
_ABOUT = r"file|path|dir|url|uri|id|name|user|days|ttl|length|type|mode|count|stdin|env"
_SECRET_NAME = re.compile(rf"(?i){_NAME}(?![\w.-]*(?:{_ABOUT})s?$)")
_VALUE = r"""(?:"(?P<a>[^"\n]{1,500})"|'(?P<b>[^'\n]{1,500})'|(?P<c>(?:\\.|[^\s"'`;&|<>()\\])+))"""
_NEAR = r"\b[^\n;|&]{0,300}?\s"  # within the same command
_PLACES = [
    re.compile(pattern)
    for pattern in (
        rf"(?i)(?:{_NAME}|(?<![\w$])pwd)(?:_\w{{1,20}}(?<!file)(?<!path)(?<!dir)(?<!url))?"
        rf"(?:=|\"?: ?(?=\S)){_VALUE}",
        rf"(?i)(?<!\S)--?(?:[a-z]{{1,20}}[_-]){{0,3}}(?:{_NAME}|pwd) +(?!-){_VALUE}",
        rf'(?i){_NAME}\w{{0,40}}"? +value(?:=|: ?){_VALUE}',
        r"(?<=://)[^\s/:@]{0,200}:(?P<c>[^\s/]{1,500})@",
        r"(?i)\b(?:bearer|authorization: *basic) +(?P<c>[\w.~+/=-]{8,})",
        rf"\b(?:isql|sqlcmd|osql|bcp|tsql|sqsh|dbisql){_NEAR}-P *(?!-){_VALUE}",
        rf"\b(?:mysql\w*|mariadb[\w-]*|7za?){_NEAR}-p{_VALUE}",
        rf"\b(?:sshpass|mongo\w*|beeline|cqlsh|docker login|ncftp\w*){_NEAR}-p *(?!-){_VALUE}",
        rf"\b(?:zip|unzip){_NEAR}-P +{_VALUE}",
        rf"\bredis-cli{_NEAR}-a +{_VALUE}",
        rf"\b(?:ldap\w+|vsql){_NEAR}-w *{_VALUE}",
        rf"""\b(?:curl|lftp){_NEAR}(?:-u|--user)[ =]?["']?[^\s:,]{{1,200}}[:,](?P<c>[^\s"']+)""",
        rf"(?i)\b(?:sqlplus|sqlldr|rman|expdp|impdp|exp|imp|target|connect){_NEAR}(?:userid=)?"
        r"""["']?[\w$#]{1,128}/(?P<c>[^\s"'@/;|&]+)(?![^\s"'@;])""",
        r"(?<![\w/.:-])[A-Za-z][\w$#]{0,127}/(?P<c>[^\s\"'@/;|&]{1,200})@[A-Za-z/$]",
        rf"(?i)\b(?:identified by|connect to \S+ user \S+ using) +{_VALUE}",
    )
]
_WORDS = re.compile(r"""[^\s"'`=;|&()<>,]+""")
_SHORTEST = 6  # A shorter password would be found in other words by chance.


def is_password(name: str, value: str) -> bool:
    """Whether a variable holds one."""
    return (bool(_SECRET_NAME.search(name)) and _is_fixed(value)) or any(_places(value))


def masked(text: str) -> str:
    for start, end in reversed(_places(text)):
        text = text[:start] + _MASK + text[end:]
    return text


def _is_fixed(value: str) -> bool:
    """A variable, a command, a path or a switch is no password."""
    refers = (
        r"\$\{.*|\$\(.*|\$\$?[A-Za-z_]\w*|\$|`.*|%%.*|(?:~|\.\.?|\$\w+)?/[\w.-]+/.*|(?:env|file):.*"
    )
    return not re.fullmatch(rf"(?is)|{refers}|[01yn]|yes|no|true|false|\*+", value)


@lru_cache(maxsize=1024)
def _places(text: str) -> list[tuple[int, int]]:
    """Where the passwords in a text begin and end, in order."""
    found = sorted(
        match.span(match.lastgroup)
        for pattern in _PLACES
        for match in pattern.finditer(text)
        if match.lastgroup and _is_fixed(match[match.lastgroup])
    )
    apart: list[tuple[int, int]] = []
    for start, end in found:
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
        document = self._document
        for name, job in document.jobs.items():
            self._from_env(name, job)
            self._from_command(name, job)
        for keys in (document, *document.calendars.values(), *document.jobs.values()):
            self._from_comments(keys)

    def _secret(self, job: JobKeys, name: str, value: str, wanted: str, place: str) -> None:
        """Jobs that had one password in one variable share the variable on the node."""
        if (name, value) not in self._variables:
            variable = self._variables[name, value] = self._names.take(wanted)
            self._document.variables[variable] = place
            self._known.add(value)
        job.setdefault("secrets", {})[name] = {"env": self._variables[name, value]}

    def _from_env(self, name: str, job: JobKeys) -> None:
        for variable, value in list(job.get("env", {}).items()):
            if _holds_password(variable, value):
                del job["env"][variable]
                self._secret(job, variable, value, variable, f"the value of {variable} in {name}")
        if job.get("env") == {}:
            del job["env"]

    def _from_command(self, name: str, job: JobKeys) -> None:
        run = job.get("run", "")
        texts = [run] if isinstance(run, str) else run
        # Only the text that a Bourne shell is given can read a variable in that way.
        shell = job.get("shell", "sh").split()[-1] if isinstance(run, str) else _shell_of(run)
        script = 0 if isinstance(run, str) else _script_at(run)
        for at, text in enumerate(texts):
            if at == script and basename(shell) in BOURNE:
                texts[at] = with_expansions(text, self._variables_in(name, job, text))
            else:
                texts[at] = self._without(job, text)
        if run:
            job["run"] = texts[0] if isinstance(run, str) else texts
        if "stdin" in job:
            job["stdin"] = self._without(job, job["stdin"])

    def _variables_in(self, name: str, job: JobKeys, text: str) -> Iterator[tuple[int, int, str]]:
        for number, (start, end) in enumerate(_places(text), 1):
            variable = "SECRET" if number == 1 else f"SECRET_{number}"
            place = f"the password that ${variable} stands for in the command of {name}"
            self._secret(job, variable, text[start:end], f"{name}_{variable}", place)
            if re.search(r"<<-? *['\"\\]", text[:start]):
                cause = f"${variable} stands for a password, but may be in a quoted here-document"
                job.doubt(Reason.PASSWORD, 0, cause)
            yield start, end, f"${{{variable}}}"

    def _without(self, job: JobKeys, text: str) -> str:
        if places := _places(text):
            self._known.update(text[start:end] for start, end in places)
            job.doubt(Reason.PASSWORD, 0, f"a password is now {_MASK}. Pass it in `secrets`.")
        return masked(text)

    def _from_comments(self, keys: Keys) -> None:
        keys.remarks = [self._scrubbed(text) for text in keys.remarks]
        keys.notes = [note._replace(text=self._scrubbed(note.text)) for note in keys.notes]
        if "description" in keys:
            keys["description"] = self._scrubbed(keys["description"])

    def _scrubbed(self, text: str) -> str:
        def hide(word: Any) -> str:
            bare = word[0].rstrip(".")
            return _MASK if len(bare) >= _SHORTEST and bare in self._known else str(word[0])

        return _WORDS.sub(hide, masked(text))


_holds_password = lru_cache(maxsize=4096)(is_password)


def _script_at(arguments: list[str]) -> int:
    """The place of the text after the last -c."""
    return max((at + 1 for at, each in enumerate(arguments) if each == "-c"), default=-1)


def _shell_of(arguments: list[str]) -> str:
    before = arguments[: max(_script_at(arguments) - 1, 0)]
    return next((each for each in reversed(before) if not each.startswith("-")), "")
