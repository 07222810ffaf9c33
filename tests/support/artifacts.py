"""Stores artifacts with a run on a virtual site, as its attempt would."""

from base64 import b64encode

from rota.model.attempts import Request
from rota.model.limits import ARTIFACT_CHUNK


def store(site, run, files, attempt=1):
    chunks = [
        [name, at, len(data), site.now, b64encode(data[at : at + ARTIFACT_CHUNK]).decode()]
        for name, data in files.items()
        for at in range(0, max(1, len(data)), ARTIFACT_CHUNK)
    ]
    site.runner.reports.append(Request(run, attempt, 1, "artifacts", [chunks]))
    site.settle()
