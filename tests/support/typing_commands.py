"""The command line, in process, on the SQLite file of a virtual site."""

from click.testing import CliRunner

from rota.cli.main import rota as commands


def typed(site, line):
    env = {"ROTA_DB": str(site.folder / "rota.db")}
    result = CliRunner().invoke(commands, line.split(), env=env)
    return " ".join(f"{result.output} {result.exception or ''}".split())
