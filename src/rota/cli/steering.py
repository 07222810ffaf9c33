"""Commands that act on runs."""

import click

from rota.cli import run_text, text
from rota.cli.options import client, complete_run, reason_option, report, reporting, run_argument
from rota.model.views import Run


def tell(run: Run, pending: str = "") -> None:
    report(run, lambda: run_text.headline(run) + ("" if run.ended else pending))


@click.command()
@run_argument
@reason_option
@reporting
def cancel(run: str, reason: str | None) -> None:
    """End a run that has not started, or ask one that has to stop."""
    tell(client().cancel(run, reason), ", and asked to stop")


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
    """Keep a run from starting, until it is released."""
    tell(client().hold(run, reason))


@click.command()
@run_argument
@reason_option
@reporting
def release(run: str, reason: str | None) -> None:
    """Let a held run go on."""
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
