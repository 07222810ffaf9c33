"""Finds the job that a history's row means, under the name that an import would have given it."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from rota.definitions.importers.naming import Names, as_name
from rota.errors import did_you_mean
from rota.model.listing import some_of

_MAX_HINTS = 20  # since each takes a look at every job


class JobNames:
    def __init__(self, jobs: Collection[str], old_names: Iterable[str]) -> None:
        self._jobs, self._hints = jobs, _MAX_HINTS
        # An import numbers the names that would come out alike, and the unchanged one is first.
        names, ordered = Names(), sorted(dict.fromkeys(old_names), key=lambda n: as_name(n) != n)
        self._imported = {old: names.take(old) for old in ordered}
        self._alike: dict[str, list[str]] = defaultdict(list)
        self._in_folders: dict[str, list[str]] = defaultdict(list)
        for job in jobs:
            self._alike[job.rpartition("/")[2].lower()].append(job)
            self._in_folders[job.rpartition(".")[2]].append(job)

    def find(self, folder: str, old: str) -> str | None:
        parts = folder.strip("/").split("/") if folder else []
        folders = [".".join(parts), folder, parts[-1], parts[0]] if parts else []
        spellings = [
            name
            for each in folders
            for name in (as_name(f"{each}.{old}"), f"{as_name(each)}.{as_name(old)}")
        ]
        spellings += [f"{folder}/{old}", old, self._imported[old], as_name(old)]
        if found := next((each for each in spellings if each in self._jobs), None):
            return found
        # Failing that, the one job or call whose name differs only in case, or by its chain.
        alike = (self._alike.get(each.lower(), []) for each in spellings)
        return next((each[0] for each in alike if len(each) == 1), None)

    def why_unknown(self, old: str) -> str:
        told = "the definitions have no job of that name"
        if others := self._in_folders.get(as_name(old)):
            return f"{told}. If it is {some_of(others, 3, ' or ')}, give it a `folder` column."
        self._hints -= 1
        hint = did_you_mean(old[:200], self._jobs) if self._hints >= 0 else ""
        return f"{told}.{hint}" if hint else told
