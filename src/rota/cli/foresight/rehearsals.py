"""`rota rehearse`."""

from collections.abc import Callable
from datetime import date
from typing import Any

import click

from rota import operations
from rota.cli.foresight import rehearsal_text
from rota.cli.foresight.plans import period, period_options
from rota.cli.options import (
    Command,
    env_option,
    pairs,
    perform,
    report,
    reporting,
    wants_json,
)
from rota.cli.progress import progress_bar
from rota.errors import InvalidError
from rota.operations.definitions.reading import Files
from rota.operations.foresight.against.history import History
from rota.operations.foresight.rehearsal.what_if import WhatIf


def _pairs(name: str, metavar: str, words: str, *also: str) -> Callable[[Command], Command]:
    return click.option(name, *also, multiple=True, metavar=metavar, callback=pairs, help=words)


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(), metavar="[PATH]...")
@period_options
@click.option("--fail", multiple=True, metavar="JOB", help="It fails, every time.")
@_pairs("--slow", "JOB=TIME", "It takes this long.")
@_pairs(
    "--late", "NAME=TIME", "A signal, or a job's files and answers, come this late, or `never`."
)
@_pairs("--signal", "NAME=RULE", "The signal comes by this rule.", "signals")
@click.option("--refuse", multiple=True, metavar="JOB", help="Its questions are answered no.")
@click.option("--slots", type=int, metavar="N", help="[default: the live nodes', or any number]")
@click.option(
    "--against",
    type=click.Path(),
    metavar="HISTORY",
    help="Another scheduler's runs, as CSV or from autorep. Lists those that differ.",
)
@click.option(
    "--timezone",
    "--tz",
    metavar="ZONE",
    help="Of the history's times.  [default: each job's; for autorep, that of most jobs]",
)
@click.option("--date-format", metavar="FORMAT", help="Of the history, such as %d/%m/%Y.")
@click.option("--encoding", metavar="NAME", help="Of the history.  [default: UTF-8]")
@env_option
@reporting
def rehearse(
    paths: tuple[str, ...],
    first: str | None,
    last: str | None,
    env: str | None,
    against: str | None,
    timezone: str | None,
    date_format: str | None,
    encoding: str | None,
    **what_if: Any,
) -> int:
    """Play a period on a virtual clock, running no job.

    It reads the files, or else the live site.
    """
    days = period(first, last)
    if against is not None:
        if first is None:
            raise InvalidError("--against needs --from and --to, the dates to compare")
        history = History.at(against, timezone, date_format, encoding)
        return _against(days, history, Files.at(paths, env), WhatIf(**what_if))
    if timezone or date_format or encoding:
        raise InvalidError("--timezone, --date-format and --encoding are for --against")
    with progress_bar("Rehearsing") as progress:
        found = perform(
            operations.foresight.rehearsals.rehearse,
            *days,
            Files.at(paths, env),
            WhatIf(**what_if),
            progress,
        )
    report(found.runs, lambda: rehearsal_text.whole(found))
    if wants_json():
        click.echo(rehearsal_text.findings(found), err=True)
    return int(not found.ok)


def _against(days: tuple[date, date], history: History, files: Files, what_if: WhatIf) -> int:
    operation = operations.foresight.rehearsals.rehearse_against
    with progress_bar("Rehearsing") as progress:
        found = perform(operation, *days, history, files, what_if, progress)
    report(found, lambda: rehearsal_text.reconciliation(found))
    return int(not found.ok)
