"""What an importer makes: definitions, and notes on what did not carry over."""

from collections.abc import Iterator
from enum import Enum
from typing import Any, NamedTuple


class Reason(Enum):
    """Why a job needs a review. The summary counts the jobs for each."""

    ABSENT = "a condition that no job in the files meets"
    ACTION = "a rule for how a job ends that does not carry over"
    CALENDAR = "a calendar that is missing or cannot be read"
    CONDITION = "a condition that Rota cannot say exactly"
    DUPLICATE = "a name or a setting that is given twice"
    OWN_COMMAND = "a command of the old scheduler itself"
    PASSWORD = "a password that cannot be passed as a secret"
    RESOURCE = "a resource that does not carry over"
    SETTING = "a setting that does not carry over"
    TIMES = "days or times that do not carry over"
    TYPE = "a job with no command, or of a type that Rota lacks"
    UNCONFIRMED = "a rule that the vendor's public help does not settle"
    UNREADABLE = "a value that cannot be read"
    VARIABLE = "a variable whose value is not known"
    WINDOWS = "a command or path for Windows"


class Note(NamedTuple):
    line: int  # 0 for the import as a whole
    text: str
    reason: Reason | None = None  # if it changes when, or whether, something runs


class Keys(dict[str, Any]):
    """A mapping, and what is written as comments above it."""

    def __init__(self, **keys: Any) -> None:
        super().__init__(keys)
        self.notes: list[Note] = []
        self.remarks: list[str] = []  # the file's own comments

    def note(self, line: int, text: str) -> None:
        self.notes.append(Note(line, text))

    def doubt(self, reason: Reason, line: int, text: str) -> None:
        self.notes.append(Note(line, text, reason))

    @property
    def reason(self) -> Reason | None:
        """That of its first doubt."""
        return next((note.reason for note in self.notes if note.reason), None)


class JobKeys(Keys):
    def __init__(self, **keys: Any) -> None:
        super().__init__(**keys)
        self.group = ""  # its folder or outermost box, which names its file
        self.is_added = False  # to stand for the start or end of a folder or box
        self.schedules: list[dict[str, Any]] = []

    @property
    def body(self) -> dict[str, Any]:
        """Where its command is. A chain that stands for one job has it in its last step."""
        return self["steps"][-1] if "steps" in self else self

    @property
    def calls(self) -> Iterator[dict[str, Any]]:
        for step in self.get("steps", ()):
            yield from step.get("calls", ())


class Document(Keys):
    """The keys at the top of a file, and the definitions apart from them."""

    def __init__(self, timezone: str) -> None:
        super().__init__(timezone=timezone)
        self.jobs: dict[str, JobKeys] = {}
        self.calendars: dict[str, Keys] = {}
        self.locks: dict[str, int] = {}
        # The variables to set on the nodes, each with what it must hold.
        self.variables: dict[str, str] = {}
        self.prefix = ""  # for those of them whose names another import may have too
