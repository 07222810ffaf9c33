"""Commands that run work, or ask for it."""

import sys

import click

from rota import operations
from rota.cli import text
from rota.cli.hangups import survive_hangups
from rota.cli.options import (
    client,
    complete_job,
    database_url,
    date_option,
    env_option,
    force_option,
    params_option,
    perform,
    report,
    reporting,
    run_argument,
    wants_json,
    warn,
)
from rota.cli.runs import run_text
from rota.cli.runs.watch import watch
from rota.cli.serve import count_stop_signals, slots_option
from rota.errors import DatabaseError, InvalidError
from rota.operations.definitions.reading import Files
from rota.timing.durations import parse_duration


@click.command()
@click.argument("path", type=click.Path())
@click.argument("job")
@params_option
@date_option
@force_option
@slots_option
@click.option(
    "--queue", "queues", multiple=True, help="Say that this machine is for this dedicated queue."
)
@env_option
@reporting
def run(
    path: str,
    job: str,
    params: dict[str, str],
    date: str | None,
    slots: int,
    queues: tuple[str, ...],
    force: str | None,
    env: str | None,
) -> int:
    """Run one job from a file to its end, here, and stream its log.

    It is recorded, but changes no live definition and fires no schedule. It does not wait for
    `after` or `not_before`. Ctrl-C cancels it, and a
    second Ctrl-C kills it. It goes on if its terminal is closed.
    """
    from rota.node import PrivateNode

    survive_hangups()
    site = client()
    drafts = perform(operations.definitions.files.prepare_private, Files([path], env), job)
    node = PrivateNode(database_url(), slots=slots, queues=queues).start()
    try:
        started = perform(
            operations.definitions.files.start_private, drafts, job, params, date, node.id, force
        )
        if started.status == "waiting":
            click.echo(run_text.headline(started), err=True)
        asked, heeded = count_stop_signals(lambda _: None), 0

        def between() -> None:
            nonlocal heeded
            node.join(0)
            if (times := len(asked)) > heeded:
                try:
                    perform(operations.runs.control.stop_tree, started.id, times > 1)
                except DatabaseError:
                    if times > 1:  # the node kills its jobs as it stops
                        raise
                else:
                    heeded = times

        family = watch(site, started, quiet_stdout=wants_json(), between=between)
        node.stop()  # its listeners and clean-ups are still to come
    finally:
        node.stop(kill=True)
    ended = family[0]
    if wants_json():
        report(ended, str)
    else:
        drawn = f"\n{run_text.tree(family)}\n\n" if len(family) > 1 or ended.steps else ""
        outputs = f"\n{text.values(ended.outputs)}" if ended.outputs else ""
        click.echo(drawn + run_text.headline(ended) + outputs, err=not sys.stdout.isatty())
    return int(ended.status != "succeeded")


@click.command()
@click.argument("job", shell_complete=complete_job)
@params_option
@date_option
@click.option("--at", metavar="TIME", help="Not before this time, in the job's zone.")
@click.option("--key", help="Submitting again with the same key gives the same run.")
@force_option
@reporting
def submit(
    job: str,
    params: dict[str, str],
    date: str | None,
    at: str | None,
    key: str | None,
    force: str | None,
) -> None:
    """Ask for a run of an applied job. A node will take it."""
    site = client()
    made = site.submit(job, params, date, at=at, key=key, force=force)
    warn(made.warnings)
    report(made, lambda: run_text.headline(made))


@click.command()
@run_argument
@click.option("--timeout", metavar="DURATION", help="Give up after this long, with status 2.")
@reporting
def wait(run: str, timeout: str | None) -> int:
    """Wait for a run to end. The exit status says whether it succeeded."""
    try:
        ended = client().wait(run, None if timeout is None else parse_duration(timeout))
    except TimeoutError as error:
        raise InvalidError(str(error)) from None
    report(ended, lambda: run_text.headline(ended))
    return int(ended.status != "succeeded")
