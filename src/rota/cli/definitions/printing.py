"""Shows a job as it comes out of its files."""

import json

from rich.cells import cell_len

from rota.cli import text
from rota.model.views.origins import KeyOrigin, TracedDefinition, TracedJob

_WIDEST = 60  # one long command must not push every note off the screen


def traced_job(traced: TracedJob) -> str:
    environment = f", environment {traced.environment}" if traced.environment else ""
    blocks = [_block(each) for each in (traced.job, *traced.schedules)]
    return "\n\n".join([text.safe(f"source {traced.source}{environment}"), *blocks])


def _block(traced: TracedDefinition) -> str:
    matrix = f", from the matrix of {traced.matrix}" if traced.matrix else ""
    rows = [(f"{traced.kind} {traced.name}", f"{traced.file}:{traced.line}{matrix}")]
    rows += [(f"  {each.key}: {_value(each)}", _origin(each)) for each in traced.keys]
    rows = [(text.safe(left), note) for left, note in rows]
    width = max((cell_len(left) for left, _ in rows if cell_len(left) <= _WIDEST), default=0)
    return "\n".join(
        f"{left}{' ' * (width - cell_len(left))}  {text.styled(f'# {note}', dim=True)}"
        for left, note in rows
    )


def _value(key: KeyOrigin) -> str:
    if isinstance(key.value, str) and key.value and key.value == key.value.strip():
        return key.value
    return json.dumps(key.value, ensure_ascii=False)


def _origin(key: KeyOrigin) -> str:
    if key.file is None:
        return "set by Rota"
    return f"{key.file}:{key.line}" + (f", {key.via}" if key.via else "")
