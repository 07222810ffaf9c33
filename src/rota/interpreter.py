"""Starts one of Rota's modules in a fresh interpreter that can import what this one can."""

import os
import sys


def python_command(module: str) -> list[str]:
    """A command that calls the module's `main`, and never imports the program's `__main__`."""
    path = [os.path.abspath(entry) for entry in sys.path]
    code = f"from {module} import main; main()"
    return [sys.executable, "-P", "-c", f"import sys; sys.path[:] = {path!a}; {code}"]
