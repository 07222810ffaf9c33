"""One virtual environment for each peer, and one for the profiler."""

import shutil
import subprocess
import sys

from bench import HOME, BenchError

_PSYCOPG = "psycopg[binary]==3.3.11"
_UVLOOP = "uvloop==0.24.0"
REQUIREMENTS = {
    "pgqueuer": ["pgqueuer[asyncpg]==1.6.0", "asyncpg==0.32.0", _UVLOOP],
    "dbos": ["dbos==3.9.0"],
    "apscheduler": ["apscheduler==3.11.3", "sqlalchemy==2.1.10"],
    "procrastinate": ["procrastinate==3.10.0", _PSYCOPG],
    "oban": ["oban==0.7.0", _PSYCOPG, _UVLOOP],
    "huey": ["huey==3.5.5"],
    "py-spy": ["py-spy"],
}
_LEAST_PYTHON = {"oban": 12}


def programs(name):
    """The environment's bin folder. It is installed unless it has these very requirements."""
    folder, wanted = HOME / "environments" / name, "\n".join(REQUIREMENTS[name])
    receipt = folder / "installed.txt"
    if not receipt.exists() or receipt.read_text() != wanted:
        print(f"Installing {name}", file=sys.stderr)
        install = [folder / "bin/python", "-m", "pip", "install", "--quiet", *REQUIREMENTS[name]]
        for command in ([_python_for(name), "-m", "venv", "--clear", folder], install):
            if subprocess.run(command).returncode:
                raise BenchError(f"cannot install {name} into {folder}")
        receipt.write_text(wanted)
    return folder / "bin"


def _python_for(name):
    least = _LEAST_PYTHON.get(name, 0)
    if sys.version_info.minor >= least:
        return sys.executable
    for minor in range(least, least + 4):
        found = shutil.which(f"python3.{minor}")
        # A version manager's shim can be on the path and still not run.
        if found and subprocess.run([found, "-V"], capture_output=True).returncode == 0:
            return found
    raise BenchError(f"{name} needs Python 3.{least} or later: put python3.{least} on the PATH")
