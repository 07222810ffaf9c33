"""A history as a table with a row for each run."""

import re
from datetime import timedelta
from pathlib import Path

from rota.definitions.histories.rows import Row, Rows, State, folded, refusal, state_of
from rota.definitions.histories.times import Times
from rota.definitions.tables import Line, split_lines
from rota.errors import InvalidError
from rota.model.listing import some_of

_MAX_TITLE = 50  # rows above the header
# The headings of each column. If a file has several, the earliest here counts.
_HEADINGS = {
    "job": "job, job name, job mem name, name, task, task name, member name, mem name",
    "started": "started, started at, start time, start date time, start timestamp, actual start, "
    "last start, start, startime, begin, start date",
    "finished": "finished, finished at, end time, finish time, end date time, end timestamp, "
    "actual end, last end, ended, ended at, end, finish, end date",
    "start day": "start date",
    "end day": "end date",
    "date": "business date, order date, odate, odat, date, run date",
    "status": "status, job status, ended status, end status, completion status, state, result, "
    "outcome, st/ex, st",
    "folder": "folder, folder name, parent folder, table, table name, sched table",
    "type": "type, job type, task type, entity type, object type",
}
_NOTHING = re.compile(r"|-+|n/?a|null|none|nan|nat|\\n", re.I)
_FOLDER = re.compile(r"(smart|sub|simple|regular)?(folder|table)")

Cells = dict[str, str]


def read_csv(path: Path, text: str, date_format: str | None) -> Rows:
    lines = split_lines(path, text)
    place, columns = _header(path, lines)
    header = lines[place]
    # Exports that were joined together repeat the header.
    table = [
        (line.number, _cells(path, line, header, columns))
        for line in lines[place + 1 :]
        if line.cells != header.cells
    ]
    dated = (
        (number, cells[key]) for number, cells in table for key in ("started", "finished", "date")
    )
    times = Times(path, dated, date_format)
    is_business = "date" in columns and folded(header.cells[columns["date"]]) != "date"
    has_ends = any(cells["finished"] for _, cells in table)
    rows, passed_over = [], []
    for number, cells in table:
        state = state_of(path, number, cells["status"])
        if not cells["job"]:
            raise refusal(path, number, "the row names no job")
        if state == "not run" or (cells["status"] and not cells["started"]):
            passed_over.append(number)
            continue
        if has_ends and not cells["status"] and not cells["finished"]:
            state = "going"
        rows.append(_row(path, number, cells, state, times, is_business))
    note = f"The rows at these lines show no run, and are passed over: {some_of(passed_over, 8)}."
    return Rows(rows, [note] if passed_over else [])


def _header(path: Path, lines: list[Line]) -> tuple[int, dict[str, int]]:
    """Its place among the lines, and the place of each column."""
    found = [_columns(line) for line in lines[:_MAX_TITLE]]
    for place, columns in enumerate(found):
        if "job" in columns and "started" in columns:
            names = [_heading(cell) for cell in lines[place].cells]
            for key, column in columns.items():
                if key != "type" and names.count(names[column]) > 1:
                    twice = lines[place].cells[column]
                    raise refusal(path, lines[place].number, f"two columns are {twice!r:.60}")
            return place, columns
    if not lines:
        raise InvalidError(f"{path} is empty")
    nearest = max(range(len(found)), key=lambda place: len(found[place]))
    lacking = " or ".join(f"`{key}`" for key in ("job", "started") if key not in found[nearest])
    has = some_of([f"{cell!r:.30}" for cell in lines[nearest].cells], 8)
    raise refusal(
        path,
        lines[nearest].number,
        f"there is no column {lacking}, only {has}. A history is a CSV file with those two "
        "columns, or what autorep prints, with its headings.",
    )


def _heading(cell: str) -> str:
    return folded(cell[:100])


def _columns(line: Line) -> dict[str, int]:
    places = {_heading(cell): place for place, cell in enumerate(line.cells)}
    columns: dict[str, int] = {}
    for key, headings in _HEADINGS.items():
        known = [places[each] for each in map(folded, headings.split(",")) if each in places]
        if known and known[0] not in columns.values():
            columns[key] = known[0]
    return columns


def _cells(path: Path, line: Line, header: Line, columns: dict[str, int]) -> Cells:
    if any(line.cells[len(header.cells) :]):
        problem = f"the row has {len(line.cells)} cells, but the header {len(header.cells)}"
        raise refusal(path, line.number, f"{problem}. Put a cell that holds a separator in quotes.")
    cells = dict.fromkeys(_HEADINGS, "")
    for key, place in columns.items():
        cell = line.cells[place] if place < len(line.cells) else ""
        cells[key] = "" if key != "job" and _NOTHING.fullmatch(cell) else cell
    for key, day in (("started", "start day"), ("finished", "end day")):
        if cells[day] and re.match(r"[0-9]{1,2}:|[0-9]{4}([0-9]{2})?$", cells[key]):
            cells[key] = f"{cells[day]} {cells[key]}"
    return cells


def _row(path: Path, line: int, cells: Cells, state: State, times: Times, is_business: bool) -> Row:
    if not cells["started"]:
        raise refusal(path, line, f"the run of {cells['job']!r:.60} has no start")
    day = times.day(line, cells["date"]) if cells["date"] else None
    # A time alone cannot be put on its order date, since it may be past midnight.
    started = times.moment(line, cells["started"], None if is_business else day)
    if not times.split(cells["started"])[0]:
        day = None  # It has turned out to be the day of the start.
    finished = None
    if cells["finished"] and state != "going":
        finished = times.moment(line, cells["finished"], started.date())
        if not times.split(cells["finished"])[0] and finished.time() < started.time():
            finished += timedelta(1)
    is_folder = bool(_FOLDER.fullmatch(_heading(cells["type"])))
    return Row(line, cells["job"], started, finished, state, day, cells["folder"], is_folder)
