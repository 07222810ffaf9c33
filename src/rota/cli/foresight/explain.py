"""`rota why`."""

import click

from rota.cli import text
from rota.cli.foresight.plans import period
from rota.cli.options import client, complete_job, report, reporting
from rota.model.views import Why


@click.command()
@click.argument("subject", metavar="RUN|JOB", shell_complete=complete_job)
@click.option("--date", metavar="DATE", help="With JOB: the business date.  [default: today]")
@reporting
def why(subject: str, date: str | None) -> None:
    """Say what a run waits for, what decided it, or why a date has none."""
    is_job = not subject.isdecimal() and "@" not in subject
    found = client().why(subject, date or (str(period(None, None)[0]) if is_job else None))
    report(found, lambda: _explained(found))


def _explained(found: Why) -> str:
    lines: list[str] = [text.styled(found.summary, bold=True)]
    for fact in found.facts:
        lines.append(f"  {text.mark('succeeded' if fact.met else 'failed')} {text.safe(fact.text)}")
        lines += [f"      {text.styled(fact.remedy, fg='cyan')}"] if fact.remedy else []
    if found.runbook:
        lines.append(f"Runbook: {text.safe(found.runbook)}")
    return "\n".join(lines)
