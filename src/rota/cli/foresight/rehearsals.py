"""`rota rehearse`."""

from collections.abc import Callable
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
from rota.operations.definitions.reading import Files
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
@env_option
@reporting
def rehearse(
    paths: tuple[str, ...], first: str | None, last: str | None, env: str | None, **what_if: Any
) -> int:
    """Play a period on a virtual clock, running no job.

    It reads the files, or else the live site.
    """
    days = period(first, last)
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
