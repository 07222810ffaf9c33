"""Reads a Python file's definitions in a process of its own.

So its imports are never stale, and nothing that it does on import reaches the program that asked.
"""

import json
import re
import subprocess
import tempfile
from pathlib import Path

from rota.definitions.yaml_tree import Tree
from rota.errors import DefinitionError, Problem
from rota.interpreter import python_command

IMPORT_SECONDS = 120
_DECLARES = re.compile(
    rb"^\s*(@|\w+\s*=\s*)?rota\.(job|chain|define)\b"
    rb"|^from rota import (\([^)]*|.*)\b(job|chain|define)\b",
    re.MULTILINE,
)


def defines_anything(file: Path) -> bool:
    """In a folder, other Python files are jobs' own code, and importing one might run it."""
    try:
        return bool(_DECLARES.search(file.read_bytes()))
    except OSError:
        return True  # reading it for real reports the cause


def read_python(file: Path) -> Tree:
    with tempfile.NamedTemporaryFile() as result:
        command = [*python_command("rota.definitions.inspection"), str(file.resolve()), result.name]
        try:
            done = subprocess.run(
                command, stdin=subprocess.DEVNULL, capture_output=True, timeout=IMPORT_SECONDS
            )
        except subprocess.TimeoutExpired:
            text = f"importing the file took more than {IMPORT_SECONDS} s"
            raise DefinitionError([Problem(str(file), None, text)]) from None
        written = result.read()
    if not written:
        text = f"importing the file ended Python with status {done.returncode}"
        raise DefinitionError([Problem(str(file), None, text)])
    found = json.loads(written)
    if found["problems"]:
        raise DefinitionError([Problem(str(file), line, text) for line, text in found["problems"]])
    return Tree(found["value"], {tuple(path): line for path, line in found["lines"]})
