"""Where a job runs, and where its messages go."""

import re
from typing import Any

from rota.definitions.importers.document import Document, Keys
from rota.definitions.importers.naming import Names, as_name, as_variable


def add_machine(job: Keys, machine: str, line: int) -> None:
    """Only a node that names the machine's queue takes the job."""
    if machine.lower() in ("", "localhost"):
        return
    queue = as_name(machine)
    job.update(queue="default-machine" if queue == "default" else queue, dedicated=True)
    if job["queue"] != machine:
        job.note(line, f"the machine `{machine}` is now the one queue {job['queue']}")


class Recipients:
    """An export does not say how mail is sent, so each recipient is a variable on the nodes."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._names = Names(as_variable, "_")
        self._variables: dict[str, str] = {}

    def tell(self, job: Keys, recipients: str, events: list[str]) -> None:
        for recipient in re.findall(r'[^\s,;"]+', recipients):
            to = {"env": self._variable(recipient)}
            entries: list[dict[str, Any]] = job.setdefault("notify", [])
            entry = next((each for each in entries if each["to"] == to), None)
            if entry is None:
                entries.append(entry := {"on": [], "to": to})
            entry["on"] = list(dict.fromkeys([*entry["on"], *events]))

    def _variable(self, recipient: str) -> str:
        if (key := recipient.lower()) not in self._variables:
            name = self._variables[key] = self._names.take(f"NOTIFY_{recipient}")
            self._document.variables[name] = f"a notification URL that reaches {recipient}"
        return self._variables[key]
