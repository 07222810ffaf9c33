"""Commands that get a run going again."""

from typing import Any

import click

from rota.cli.options import (
    client,
    force_option,
    pairs,
    reason_option,
    reporting,
    run_argument,
)
from rota.cli.runs.control import tell

_outputs = click.option(
    "-o",
    "--output",
    "outputs",
    multiple=True,
    metavar="NAME=VALUE",
    callback=pairs,
    help="An output.",
)


@click.command()
@run_argument
@click.argument("word", type=click.Choice(["yes", "no"], case_sensitive=False))
@reason_option
@reporting
def answer(run: str, word: str, reason: str | None) -> None:
    """Answer the question that a chain waits on."""
    tell(client().answer(run, word == "yes", reason))


@click.command()
@run_argument
@click.option("--failed", is_flag=True, help="Only what did not succeed, and what follows it.")
@click.option("--from", "from_step", metavar="STEP", help="Of a chain: this step and the rest.")
@click.option("--latest", is_flag=True, help="On the job's present version, not the run's own.")
@click.option("--cascade", is_flag=True, help="Send again the signals that the run has sent.")
@force_option
@reason_option
@reporting
def rerun(run: str, reason: str | None, **how: Any) -> None:
    """Run again, with the same date and parameters.

    Rerunning the call that failed a chain lets that chain go on.
    """
    tell(client().rerun(run, reason, **how))


@click.command("set-ok")
@run_argument
@click.option("--reason", required=True, metavar="TEXT", help="Why, for the audit trail.")
@_outputs
@click.option("--skip-rest", is_flag=True, help="Of a chain: leave its remaining steps undone.")
@reporting
def set_ok(run: str, reason: str, outputs: dict[str, str], skip_rest: bool) -> None:
    """Count a run as succeeded. If it is the call that failed a chain, that goes on."""
    tell(client().set_ok(run, reason, outputs=outputs, skip_rest=skip_rest))


@click.command()
@run_argument
@click.option("--failed", is_flag=True, help="The external work did not succeed.")
@click.option("--code", type=int, metavar="N", help="Its return code.")
@_outputs
@reason_option
@reporting
def finish(
    run: str, failed: bool, code: int | None, outputs: dict[str, str], reason: str | None
) -> None:
    """End a run that waits to be told that its external work has ended."""
    tell(client().finish(run, reason, ok=not failed, return_code=code, outputs=outputs))
