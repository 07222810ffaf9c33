"""Commands for definition files."""

import json
from typing import Any

import click

from rota.cli import text
from rota.cli.definitions.printing import traced_job
from rota.cli.options import (
    client,
    env_option,
    report,
    reporting,
    switch_env_option,
    take_over_option,
    warn,
)
from rota.model.views import Applied

_paths = click.argument("paths", nargs=-1, required=True, type=click.Path(), metavar="PATH...")
_MAX_LISTED = 40


@click.command()
@_paths
@env_option
@click.option("--print", "job", metavar="JOB", help="Show it, with where each key came from.")
@reporting
def check(paths: tuple[str, ...], env: str | None, job: str | None) -> None:
    """Check YAML files, Python files and folders, and change nothing.

    They may name what is applied already, if there is a database.
    """
    found = client().check(*paths, env=env)
    total = len(found.added) + len(found.changed) + found.unchanged
    warn(found.warnings)
    if job is None:
        report(found, lambda: f"No problems in {text.counted(total, 'definition')}.")
    else:
        traced = client().trace(job, *paths, env=env)
        report(traced, lambda: traced_job(traced))


@click.command()
@_paths
@env_option
@switch_env_option
@take_over_option
@click.option("--dry-run", is_flag=True, help="Show what would change, and change nothing.")
@reporting
def apply(paths: tuple[str, ...], dry_run: bool, **options: Any) -> None:
    """Make the site match these files: all of it, or nothing.

    A changed job gets a new version. What has left its file is retired, and keeps its history.
    """
    done = client().apply(*paths, dry_run=dry_run, **options)
    warn(done.warnings)
    report(done, lambda: summary(done) + (" Nothing was applied." if dry_run else ""))


@click.command()
def schema() -> None:
    """Print the JSON Schema of a definitions file, for editors."""
    from rota.definitions.schema import json_schema

    click.echo(json.dumps(json_schema(), indent=2))


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands and names in a shell.

    \b
    eval "$(rota completion bash)"
    """
    from click.shell_completion import get_completion_class

    kind = get_completion_class(shell)
    assert kind is not None
    click.echo(kind(ctx.find_root().command, {}, "rota", "_ROTA_COMPLETE").source())


def summary(applied: Applied) -> str:
    groups = {"added": applied.added, "changed": applied.changed, "retired": applied.retired}
    keys = {name: f" ({', '.join(its)})" for name, its in applied.keys.items() if its}
    lines = []
    for verb, names in groups.items():
        lines += [f"{verb:<8}{name}{keys.get(name, '')}" for name in names[:_MAX_LISTED]]
        if len(names) > _MAX_LISTED:
            lines.append(f"{verb:<8}{len(names) - _MAX_LISTED:,} more, which `--json` names")
    counts = [f"{len(names):,} {verb}" for verb, names in groups.items() if names]
    return "\n".join([*lines, ", ".join([*counts, f"{applied.unchanged:,} unchanged"]) + "."])
