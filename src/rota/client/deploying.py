"""The caller's half of a deploy: it reads the folder, and sends what the site lacks."""

import base64
import gc
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import msgspec

from rota.client.base import Site
from rota.definitions.releases import packing
from rota.definitions.releases.portable import as_released, secret_files
from rota.definitions.sending import to_send
from rota.errors import DefinitionError, InvalidError
from rota.model.bundle import Bundle
from rota.model.releases import pieces_of
from rota.model.spec import check_name
from rota.model.views import Deployed
from rota.operations.definitions import releases
from rota.operations.definitions.reading import Files, read

_PACKING = 0.2  # its share of the progress; sending has the rest


def deploy(
    site: Site, files: Files, dry_run: bool, progress: Callable[[float], object], **options: Any
) -> Deployed:
    bundle = read(site, files, with_slips=True)
    if bundle.problems:
        raise DefinitionError(bundle.problems)
    source = _source_of(bundle, files.paths[0])
    packed = packing.pack(
        bundle.roots[source].folder,
        set(secret_files(bundle)),
        lambda done: progress(done * _PACKING),
    )
    _require_definitions_in(packed, bundle)
    sent = to_send(as_released(bundle, source))
    members = msgspec.to_builtins(packed.members)
    request = partial(site.perform, releases.deploy, sent, members, **options)
    if not dry_run and (
        missing := site.perform(releases.missing_pieces, pieces_of(packed.members))
    ):
        request(dry_run=True)  # A mistake in a definition should not wait for a long upload.
        for batch in packing.batches(
            packed, missing, lambda done: progress(_PACKING + done * (1 - _PACKING))
        ):
            site.perform(releases.add_pieces, [base64.b64encode(each).decode() for each in batch])
            gc.collect()  # httpx leaves each request in a cycle, where megabytes would pile up.
    done: Deployed = request(dry_run=dry_run)
    return replace(done, left_out=dict(sorted(packed.left_out.items())))


def _source_of(bundle: Bundle, folder: str) -> str:
    if len(bundle.roots) > 1:
        folders = ", ".join(sorted(each.folder for each in bundle.roots.values()))
        raise InvalidError(f"{folder} holds several estates. Deploy each by itself: {folders}")
    source = next(iter(bundle.roots), None)
    if source is None or os.path.isabs(source):
        raise InvalidError(
            "a release is known by the name of its source. Put a file _rota.yaml at the top of "
            f"{folder}, with a line such as `source: finance`."
        )
    for entry in bundle.entries.values():
        if entry.source != source:
            raise InvalidError(
                f"{entry.file} is not part of the estate {source}. Deploy the folder "
                f"{bundle.roots[source].folder}."
            )
    return check_name(source)


def _require_definitions_in(packed: packing.Packed, bundle: Bundle) -> None:
    """Someone's private file, which git ignores, must not go live unseen."""
    for file in {each.file for each in bundle.entries.values()}:
        path = Path(file).resolve()
        if path.is_relative_to(packed.root):
            name = path.relative_to(packed.root)
            for place in (str(name), *(f"{each}/" for each in name.parents)):
                if reason := packed.left_out.get(place):
                    raise InvalidError(
                        f"{file} has definitions, but the release would leave it out ({reason}). "
                        f"Move it away or, to deploy it, add the line !/{place} to .rotaignore."
                    )
