"""%% variables. Constants are filled in now, and dates become expressions for each run."""

import re
from typing import NamedTuple

from rota.definitions.importers.commands import literal
from rota.definitions.importers.controlm.calendars import Calendars
from rota.definitions.importers.controlm.catalog import Item
from rota.definitions.importers.document import Reason
from rota.definitions.importers.naming import as_variable
from rota.errors import InvalidError

_MOST_DEPTH = 20
_LONGEST = 200_000
_REFERENCE = re.compile(r"%%(?P<mark>[#@]|\\{0,2})(?P<name>\$?[^\W_]\w*(?:\\\w+)?)(?P<stop>\.?)")
_FUNCTION = re.compile(r"%%(\$?CALCDATE|\$?WCALC|SUBSTR)\s+(\S+)\s+(\S+)(?:\s+(\S+))?")
_FORMATS = {"DATE": "%y%m%d", "YEAR": "%y", "MONTH": "%m", "DAY": "%d", "JULDAY": "%j"}
_OF_THE_JOB = {"APPLIC": "APPLICATION", "APPLGROUP": "SUB_APPLICATION", "OWNER": "RUN_AS"}
_OF_THE_JOB |= {key: key for key in ("MEMNAME", "MEMLIB", "NODEID", "RUN_AS")}


class Dated(NamedTuple):
    day: str  # an expression
    format: str

    def __str__(self) -> str:
        return f"${{{{ format_date({self.day}, '{self.format}') }}}}"


class FromShell(NamedTuple):
    """A value that the shell fills in as the command runs."""

    expansion: str
    doubt: str = ""  # why the variable is not known, and has to be set by a person


Piece = str | Dated | FromShell
Value = list[Piece]


def template(value: Value) -> str:
    for piece in value:
        if isinstance(piece, FromShell):
            raise InvalidError(piece.doubt or f"only a shell can fill in {piece.expansion}")
    return "".join(literal(piece) if isinstance(piece, str) else str(piece) for piece in value)


def variables_of(item: Item, inherited: dict[str, str]) -> dict[str, str]:
    """The narrowest scope wins."""
    found, read = dict(inherited), set[str]()
    for each in item.element.all("VARIABLE"):
        name = each["NAME"].removeprefix("%%")
        value = each.attributes.get("VALUE", "")
        if name in read and found.get(name, value) != value:
            text = f"%%{name} is set anew after it was read, and now has only its last value"
            item.doubt(Reason.VARIABLE, text, each)
        found[name] = value
        read.update(reference["name"] for reference in _REFERENCE.finditer(value))
        if "\\" in name or name == "LIBMEMSYM":
            text = f"%%{name} is shared with other jobs or read from a file, and is left out"
            item.doubt(Reason.VARIABLE, text, each)
    return found


def _joined(pieces: Value) -> Value:
    found: Value = []
    for piece in pieces:
        if found and isinstance(piece, str) and isinstance(found[-1], str):
            found[-1] += piece
        elif piece:
            found.append(piece)
    return found


class Variables:
    """Those of one job."""

    def __init__(
        self, item: Item, given: dict[str, str], secret: set[str], calendars: Calendars
    ) -> None:
        self._item, self._given, self._secret, self._calendars = item, given, secret, calendars
        self._values: dict[str, Value | InvalidError] = {}
        self._depth = 0

    def fill(self, text: str) -> Value:
        if "%%" not in text:
            return [text] if text else []
        pieces: Value = []
        at = 0
        while (start := text.find("%%", at)) >= 0:
            pieces.append(text[at:start])
            if not (found := _REFERENCE.match(text, start)):
                pieces.append("%%")
                at = start + 2
                continue
            at = found.end()
            if not found["stop"] and text.startswith("%%", at) and _REFERENCE.match(text, at):
                raise InvalidError(f"{found[0]} is joined to another variable, which makes a name")
            pieces += self._reference(found)
        pieces = _joined([*pieces, text[at:]])
        if sum(len(piece) if isinstance(piece, str) else 40 for piece in pieces) > _LONGEST:
            raise InvalidError(f"its variables come to more than {_LONGEST:,} characters")
        return pieces

    def _reference(self, found: re.Match[str]) -> Value:
        name, mark = found["name"], found["mark"]
        if mark == "#":
            return [f"%%{name}{found['stop']}"]
        if name in self._secret and not mark:
            return [FromShell(f"${{{name}}}")]
        try:
            if "\\" in mark or "\\" in name:
                raise InvalidError(f"%%{mark}{name} is set on the server, for all jobs")
            return self.value(name)
        except InvalidError as error:
            # With :? the command stops, rather than go on with an empty value.
            return [FromShell(f"${{{as_variable(name)}:?}}", f"{error}; set it in `env`")]

    def value(self, name: str) -> Value:
        if name not in self._given:
            return self._built_in(name)
        if name not in self._values:
            self._values[name] = InvalidError(f"%%{name} is defined by itself")
            self._depth += 1
            try:
                if self._depth > _MOST_DEPTH:
                    raise InvalidError(f"variables can nest at most {_MOST_DEPTH} deep")
                text = self._given[name]
                call = _FUNCTION.fullmatch(text.strip())
                self._values[name] = self._call(*call.groups()) if call else self.fill(text)
            except InvalidError as error:
                self._values[name] = error
            self._depth -= 1
        if isinstance(found := self._values[name], InvalidError):
            raise InvalidError(str(found))
        return found

    def _built_in(self, name: str) -> Value:
        item, bare = self._item, name.removeprefix("$")
        if form := _FORMATS.get(bare.removeprefix("O")):
            form = form if name == bare else form.replace("%y", "%Y")
            return [Dated("date", form) if bare[0] == "O" else FromShell(f"$(date +{form})")]
        if name == "TIME":
            return [FromShell("$(date +%H%M%S)")]
        if name == "RUNCOUNT" and item.cycles:
            return [FromShell("${ROTA_RUN_ID}", "Rota does not count cycles, as %%RUNCOUNT does")]
        if name == "RUNCOUNT":
            return [FromShell("${ROTA_ATTEMPT}")]
        if name in _OF_THE_JOB:
            return self.fill(item.inherited(_OF_THE_JOB[name]).replace("%%", "%%#"))
        if name in ("JOBNAME", "SCHEDTAB", "FOLDER_NAME"):
            return [item.old_name if name == "JOBNAME" else item.top.old_name]
        if name == "ORDERID":
            return [FromShell("${ROTA_RUN_ID}")]
        if blanks := re.fullmatch("BLANK([0-9]{0,3})", name):
            return [" " * int(blanks[1] or 1)]
        if bare in ("CALCDATE", "WCALC", "SUBSTR"):
            raise InvalidError(f"%%{name} is translated only as the whole value of a variable")
        raise InvalidError(f"%%{name} is not set in the files, and Rota has nothing like it")

    def _call(self, function: str, subject: str, first: str, second: str | None) -> Value:
        value, call = self.fill(subject), f"%%{function} {subject} {first}"
        one = value[0] if len(value) == 1 else None
        first, second = (template(self.fill(each or "")) for each in (first, second))
        if function == "SUBSTR" and re.fullmatch("[1-9][0-9]{0,3} [0-9]{1,4}", f"{first} {second}"):
            part = slice(int(first) - 1, int(first) - 1 + int(second))
            if isinstance(one, str):
                return [one[part]]
            if isinstance(one, Dated) and (form := _part_of(one.format, part)):
                return [one._replace(format=form)]
        is_date = isinstance(one, Dated) and one.format.lower() == "%y%m%d"
        form = "%Y%m%d" if function[0] == "$" else "%y%m%d"
        # Going back by the day of the month is the usual way to the last month's end.
        is_month_end = function.endswith("CALCDATE") and first == f"-{Dated('date', '%d')}"
        if isinstance(one, Dated) and is_date and is_month_end:
            return [Dated(f"add_days({one.day}, -date.day)", form)]
        if isinstance(one, Dated) and is_date and re.fullmatch("[+-][0-9]{1,3}", first):
            if function.endswith("CALCDATE") and not second:
                return [Dated(f"add_days({one.day}, {int(first)})", form)]
            if function.endswith("WCALC") and second:
                if (calendar := self._calendars[second]).fault:
                    raise InvalidError(f"the calendar {second} {calendar.fault}")
                name = self._calendars.name_for(calendar)
                return [Dated(f"add_business_days({one.day}, {int(first)}, '{name}')", form)]
        raise InvalidError(f"`{call}` is not translated")


def _part_of(form: str, part: slice) -> str:
    """The format for some of the characters that a format gives, or none."""
    digits = form.replace("%Y", "CCyy").replace("%j", "jjj")
    for code in "ymd":
        digits = digits.replace(f"%{code}", code * 2)
    codes = {"CCyy": "%Y", "yy": "%y", "mm": "%m", "dd": "%d", "jjj": "%j"}
    found = re.findall("|".join(codes), digits[part])
    return "".join(codes[each] for each in found) if "".join(found) == digits[part] else ""
