"""A file that has met a job's wait for one business date does not meet it for another."""

import shlex
from collections.abc import Sequence

from rota.engine.change import Change
from rota.engine.files.arrivals import REMEMBERED, RENEWED_AFTER
from rota.engine.gates.wait_for import LEFT_OVER, Condition
from rota.model.files import File
from rota.model.runs import RunRow
from rota.store import files
from rota.store.files import Used


def use(
    change: Change, run: RunRow, condition: Condition, found: Sequence[File]
) -> tuple[list[File], str | None]:
    """Gives the files that are now this date's, and if all are left over, the obstacle."""
    top = change.run(run.root) or run
    if condition.wait.reuse or top.origin.private:
        return list(found), None
    chain, slash, call = run.job.partition("/")
    job = change.dates.present_name(chain, run.date) + slash + call
    marks = [file.marks for file in found]
    known = files.used(change.tx, job, [mark for its in marks for mark in its])
    expires, fresh, dates, rows = change.now + REMEMBERED, [], set[str](), {}
    for file, its_marks in zip(found, marks, strict=True):
        day = next((known[mark].date for mark in its_marks if mark in known), run.date)
        if day == run.date:
            fresh.append(file)
        dates.add(day)
        for mark in its_marks:
            if mark not in known or expires - known[mark].expires > RENEWED_AFTER:
                rows[mark] = Used(job, mark, day, expires)
    files.put_used(change.tx, rows.values())
    if fresh or not found:
        return fresh, None
    which = "it" if len(found) == 1 else f"the latest of {len(found):,} files"
    subject = shlex.quote(f"{change.dates.present_name(top.job, top.date)}@{top.date}")
    waive = f"rota waive {subject} {shlex.quote(condition.path or '')} --reason TEXT"
    return [], (
        f"{LEFT_OVER}: {which} has met this wait for {max(dates)}. To use it again, touch it. "
        f"To go on without it: {waive}"
    )
