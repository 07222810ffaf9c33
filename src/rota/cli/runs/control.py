"""Commands that act on runs."""

from typing import Any, Literal

import click

from rota.cli import text
from rota.cli.cluster import queue_table
from rota.cli.dates import date_text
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
from rota.cli.runs.bulk import act_in_bulk, given_options, is_search, one_or_many, search_for
from rota.model.views import Run


def tell(run: Run, pending: str = "") -> None:
    warn(run.warnings)
    report(run, lambda: run_text.headline(run) + ("" if run.ended else pending))


@click.command()
@one_or_many
@reason_option
@reporting
def cancel(run: str | None, reason: str | None, dry_run: bool, **search: Any) -> None:
    """End a run that has not started, or ask one that has to stop.

    With options in the place of RUN, it acts on all that match.
    """
    if is_search(run, search) and given_options(search) == {"schedule"} and not dry_run:
        ids = client().cancel_runs_of(search["schedule"], reason)
        report(ids, lambda: f"Asked {text.counted(len(ids), 'run')} to stop.")
    elif run is None or dry_run:
        act_in_bulk("cancel", search_for(run, search), reason, dry_run)
    else:
        tell(client().cancel(run, reason), ", and asked to stop")


@click.command()
@run_argument
@reason_option
@reporting
def kill(run: str, reason: str | None) -> None:
    """End a run's whole process group, by force after 5 seconds."""
    tell(client().kill(run, reason), ", and being killed")


_queue = click.option("--queue", help="Instead of RUN: this queue, or '*' for every one.")


@click.command()
@one_or_many
@_queue
@reason_option
@reporting
def hold(
    run: str | None, queue: str | None, reason: str | None, dry_run: bool, **search: Any
) -> None:
    """Keep a run, a job date or a queue from going on, until it is released.

    JOB@DATE also holds a run that is yet to be made. With options in the place of RUN, it acts on
    all that match.
    """
    if queue:
        _require_only_queue(run, dry_run, search)
        held = client().hold_queue(queue, reason)
        report(held, lambda: queue_table([held]))
    else:
        _hold_or_release("hold", run, reason, dry_run, search)


@click.command()
@one_or_many
@_queue
@reason_option
@reporting
def release(
    run: str | None, queue: str | None, reason: str | None, dry_run: bool, **search: Any
) -> None:
    """Let a held run, job date or queue go on.

    Of JOB@DATE it also takes back a delay, a bypass or a skip. Of a run it also frees the locks of
    an unknown one and, with a reason, lets one through a blackout.
    """
    if queue:
        _require_only_queue(run, dry_run, search)
        freed = client().release_queue(queue, reason)
        warn(freed.warnings)
        report(freed, lambda: queue_table([freed]))
    else:
        _hold_or_release("release", run, reason, dry_run, search)


def _require_only_queue(run: str | None, dry_run: bool, search: dict[str, Any]) -> None:
    if run or dry_run or any(search.values()):
        raise click.UsageError("Give either RUN or --queue, which goes with no other option.")


def _hold_or_release(
    action: Literal["hold", "release"],
    run: str | None,
    reason: str | None,
    dry_run: bool,
    search: dict[str, Any],
) -> None:
    if is_search(run, search) or (dry_run and "@" not in str(run)):
        act_in_bulk(action, search_for(run, search), reason, dry_run)
    else:
        date_text.tell(getattr(client(), action)(run, reason, dry_run=dry_run), dry_run=dry_run)


@click.command()
@click.argument("runs", nargs=-1, metavar="[RUN]...", shell_complete=complete_run)
@search_options
@reason_option
@reporting
def remove(runs: tuple[str, ...], reason: str | None, **search: Any) -> None:
    """Erase ended runs, with their calls and logs.

    Name them, or find them by the options. Of several, it passes over those that cannot go.
    """
    if bool(runs) == bool(given_options(search)):
        raise click.UsageError("Give either RUN... or options that say which runs.")
    if runs:
        count = len(client().remove(*runs, reason=reason))
    else:
        count = client().remove_matching(reason=reason, **search)
    passed = f"; passed over {len(runs) - count}" if count < len(runs) else ""
    report({"removed": count}, lambda: f"Removed {text.counted(count, 'run')}{passed}.")
