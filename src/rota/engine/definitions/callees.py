"""Finds the jobs that a job can call, at any depth."""

from collections.abc import Iterator

from rota.engine.definitions.catalog import Catalog
from rota.engine.definitions.parsed import JobRef


def callees(catalog: Catalog, job: JobRef, *, handlers: bool = True) -> Iterator[JobRef]:
    """Each once: its calls, those written in place too, and the jobs that `handlers` name."""
    seen, todo = {job.name}, [job]
    while todo:
        caller = todo.pop()
        yield from map(caller.within, caller.spec.in_place)
        named = caller.spec.called_jobs if handlers else {p.job for p in caller.spec.parts if p.job}
        for name in sorted(named - seen):
            seen.add(name)
            todo.append(called := catalog.called_or_remains(name, caller))
            yield called
