"""Commands that act on runs."""

from typing import Any

import click

from rota.cli import text
from rota.cli.cluster import queue_table
from rota.cli.options import (
    client,
    complete_run,
    reason_option,
    report,
    reporting,
    run_argument,
    search_options,
    warn,
)
from rota.cli.runs import run_text
from rota.model.views import Run


def tell(run: Run, pending: str = "") -> None:
    report(run, lambda: run_text.headline(run) + ("" if run.ended else pending))


@click.command()
@click.argument("run", required=False, shell_complete=complete_run)
@click.option("--schedule", help="Instead of RUN: every unfinished run of this schedule.")
@reason_option
@reporting
def cancel(run: str | None, schedule: str | None, reason: str | None) -> None:
    """End a run that has not started, or ask one that has to stop."""
    if schedule and not run:
        ids = client().cancel_runs_of(schedule, reason)
        report(ids, lambda: f"Asked {text.counted(len(ids), 'run')} to stop.")
    elif run and not schedule:
        tell(client().cancel(run, reason), ", and asked to stop")
    else:
        raise click.UsageError("Give either RUN or --schedule.")


@click.command()
@run_argument
@reason_option
@reporting
def kill(run: str, reason: str | None) -> None:
    """End a run's whole process group, by force after 5 seconds."""
    tell(client().kill(run, reason), ", and being killed")


_queue = click.option("--queue", help="Instead of RUN: this queue, or '*' for every one.")


@click.command()
@click.argument("run", required=False, shell_complete=complete_run)
@_queue
@reason_option
@reporting
def hold(run: str | None, queue: str | None, reason: str | None) -> None:
    """Keep a run, a chain or a queue from going on, until it is released."""
    if queue and not run:
        held = client().hold_queue(queue, reason)
        report(held, lambda: queue_table([held]))
    elif run and not queue:
        tell(client().hold(run, reason))
    else:
        raise click.UsageError("Give either RUN or --queue.")


@click.command()
@click.argument("run", required=False, shell_complete=complete_run)
@_queue
@reason_option
@reporting
def release(run: str | None, queue: str | None, reason: str | None) -> None:
    """Let a held run or queue go on.

    It also frees the locks of an unknown run and, with a reason, lets a run through a blackout.
    """
    if queue and not run:
        freed = client().release_queue(queue, reason)
        warn(freed.warnings)
        report(freed, lambda: queue_table([freed]))
    elif run and not queue:
        tell(client().release(run, reason))
    else:
        raise click.UsageError("Give either RUN or --queue.")


@click.command()
@click.argument("runs", nargs=-1, metavar="[RUN]...", shell_complete=complete_run)
@search_options
@reason_option
@reporting
def remove(runs: tuple[str, ...], reason: str | None, **search: Any) -> None:
    """Erase ended runs, with their calls and logs.

    Name them, or find them by the options. Of several, it passes over those that cannot go.
    """
    if bool(runs) == any(value is not None for value in search.values()):
        raise click.UsageError("Give either RUN... or options that say which runs.")
    if runs:
        count = len(client().remove(*runs, reason=reason))
    else:
        count = client().remove_matching(reason=reason, **search)
    passed = f"; passed over {len(runs) - count}" if count < len(runs) else ""
    report({"removed": count}, lambda: f"Removed {text.counted(count, 'run')}{passed}.")
