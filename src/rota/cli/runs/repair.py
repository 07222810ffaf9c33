"""Commands that get a run going again."""

from typing import Any

import click

from rota.cli.options import (
    client,
    force_option,
    outputs_option,
    params_option,
    reason_option,
    reporting,
    required_reason_option,
    run_argument,
)
from rota.cli.runs.bulk import act_in_bulk, is_search, one_or_many, search_for
from rota.cli.runs.control import tell


@click.command()
@run_argument
@click.argument("word", type=click.Choice(["yes", "no"], case_sensitive=False))
@reason_option
@reporting
def answer(run: str, word: str, reason: str | None) -> None:
    """Answer the question that a chain waits on."""
    tell(client().answer(run, word == "yes", reason))


@click.command()
@one_or_many
@click.option("--failed", is_flag=True, help="Only what did not succeed, and what follows it.")
@click.option("--from", "from_step", metavar="STEP", help="Of a chain: this step and the rest.")
@click.option("--latest", is_flag=True, help="On the job's present version, not the run's own.")
@click.option("--cascade", is_flag=True, help="Also rerun all that had followed from it that date.")
@params_option
@force_option
@reason_option
@reporting
def rerun(
    run: str | None, reason: str | None, dry_run: bool, failed: bool, latest: bool, **more: Any
) -> None:
    """Run again, for the same date.

    Rerunning the call that failed a chain lets that chain go on. With options in the place of RUN,
    it reruns all that match.
    """
    how = {name: more.pop(name) for name in ("from_step", "cascade", "params", "force")}
    if not is_search(run, more) and run:
        again = client().rerun(run, reason, failed=failed, latest=latest, dry_run=dry_run, **how)
        tell(again, ". Nothing was changed." if dry_run else "")
    elif any(how.values()):
        raise click.UsageError("--from, --cascade, -p and --force are for one RUN.")
    else:
        act_in_bulk("rerun", more, reason, dry_run, failed=failed, latest=latest)


@click.command("set-ok")
@one_or_many
@required_reason_option
@outputs_option
@click.option("--skip-rest", is_flag=True, help="Of a chain: leave its remaining steps undone.")
@reporting
def set_ok(
    run: str | None,
    reason: str,
    outputs: dict[str, str],
    skip_rest: bool,
    dry_run: bool,
    **search: Any,
) -> None:
    """Count a run as succeeded. If it is the call that failed a chain, that goes on.

    With options in the place of RUN, it acts on all that match.
    """
    if not is_search(run, search) and run and not dry_run:
        tell(client().set_ok(run, reason, outputs=outputs, skip_rest=skip_rest))
    elif outputs or skip_rest:
        raise click.UsageError("-o and --skip-rest are for one RUN, and have no dry run.")
    else:
        act_in_bulk("set_ok", search_for(run, search), reason, dry_run)


@click.command()
@run_argument
@click.option("--failed", is_flag=True, help="The external work did not succeed.")
@click.option("--code", type=int, metavar="N", help="Its return code.")
@outputs_option
@reason_option
@reporting
def finish(
    run: str, failed: bool, code: int | None, outputs: dict[str, str], reason: str | None
) -> None:
    """End a run that waits to be told that its external work has ended."""
    tell(client().finish(run, reason, ok=not failed, return_code=code, outputs=outputs))
