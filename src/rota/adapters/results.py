"""Takes in what a command left elsewhere: its exit code, its outputs and its log."""

from rota.adapters.base import ExternalRun, Result
from rota.errors import InvalidError
from rota.model.encoding import parse_outputs

MAX_HANDLE = 1000  # characters
MAX_LOG_BYTES = 4 * 2**20  # fetched in one call


def exited(code: int, outputs: bytes) -> Result:
    try:
        values = parse_outputs(outputs)
    except InvalidError as error:
        # With no code, so that `exit_codes` cannot call it a success.
        return Result(ok=False, message=f"the command exited with {code}, but {error}")
    return Result(code == 0, code, values, f"the command exited with {code}" if code else None)


def log_offset(run: ExternalRun) -> int:
    return int(run.state.get("log_offset", 0))


def relay_log(run: ExternalRun, data: bytes, start: int, *, ended: bool) -> None:
    """Print a log's bytes from `start` on, and note how far that got.

    Only whole lines go out until the end, since half a secret would not be masked.
    """
    if start > log_offset(run):
        partial, newline, data = data.partition(b"\n")
        start += len(partial + newline)
        print(f"[{start - log_offset(run)} bytes of the log are left out]")
    if not ended:
        data = data[: data.rfind(b"\n") + 1]
    print(data.decode(errors="replace"), end="", flush=True)
    run.state["log_offset"] = start + len(data)
