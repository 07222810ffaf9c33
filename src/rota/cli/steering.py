"""Commands that act on runs."""

import click

from rota.cli import run_text, text
from rota.cli.options import client, complete_run, reason_option, report, reporting, run_argument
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


@click.command()
@run_argument
@reason_option
@reporting
def hold(run: str, reason: str | None) -> None:
    """Keep a run from starting, or a chain from going on, until it is released."""
    tell(client().hold(run, reason))


@click.command()
@run_argument
@reason_option
@reporting
def release(run: str, reason: str | None) -> None:
    """Let a held run go on; or, with a reason, one that waits for a blackout."""
    tell(client().release(run, reason))


@click.command()
@click.argument("runs", nargs=-1, required=True, metavar="RUN...", shell_complete=complete_run)
@reason_option
@reporting
def remove(runs: tuple[str, ...], reason: str | None) -> None:
    """Erase ended runs, with their calls and logs.

    Given several, it passes over those that cannot be removed.
    """
    removed = client().remove(*runs, reason=reason)
    passed = f"; passed over {len(runs) - len(removed)}" * (len(removed) < len(runs))
    report(removed, lambda: f"Removed {text.counted(len(removed), 'run')}{passed}.")


COMMANDS = [cancel, kill, hold, release, remove]
