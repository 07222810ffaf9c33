"""Commands that steer a job date, before its run exists or afterwards."""

import click

from rota.cli.dates.date_text import tell
from rota.cli.options import (
    client,
    dry_run_option,
    job_date_argument,
    outputs_option,
    reason_option,
    reporting,
    required_reason_option,
)


@click.command()
@job_date_argument
@required_reason_option
@dry_run_option
@reporting
def skip(job_date: str, reason: str, dry_run: bool) -> None:
    """Call a date off, with all that needs it."""
    tell(client().skip(job_date, reason, dry_run=dry_run), dry_run=dry_run)


@click.command()
@job_date_argument
@click.argument("step", required=False)
@outputs_option
@required_reason_option
@dry_run_option
@reporting
def bypass(
    job_date: str, step: str | None, outputs: dict[str, str], reason: str, dry_run: bool
) -> None:
    """Count a job or a step as succeeded in its turn, without running it."""
    tell(
        client().bypass(job_date, reason, step=step, outputs=outputs, dry_run=dry_run),
        dry_run=dry_run,
    )


@click.command()
@job_date_argument
@click.option(
    "--until",
    metavar="TIME",
    help="In the job's zone. 23:30 is the first such time after it is due.",
)
@click.option("--by", metavar="DURATION", help="From when it is due.")
@reason_option
@dry_run_option
@reporting
def delay(
    job_date: str, until: str | None, by: str | None, reason: str | None, dry_run: bool
) -> None:
    """Keep a date's run from starting before some time."""
    tell(client().delay(job_date, reason, until=until, by=by, dry_run=dry_run), dry_run=dry_run)


@click.command()
@job_date_argument
@reason_option
@dry_run_option
@reporting
def start(job_date: str, reason: str | None, dry_run: bool) -> None:
    """Make a date's firing now, in the place of the schedule's.

    Its other conditions still hold. For an extra run, use `rota submit`.
    """
    tell(client().start(job_date, reason, dry_run=dry_run), dry_run=dry_run)


@click.command()
@job_date_argument
@click.argument("name")
@required_reason_option
@dry_run_option
@reporting
def waive(job_date: str, name: str, reason: str, dry_run: bool) -> None:
    """Count one condition as met, for this job date alone.

    NAME is a job, a signal or a file as `rota why` names it, or not_before.
    """
    tell(client().waive(job_date, name, reason, dry_run=dry_run), dry_run=dry_run)
