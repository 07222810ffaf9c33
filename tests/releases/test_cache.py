"""A node's own copies of releases."""

import os
import shutil
import signal
import subprocess
import sys
import zlib
from contextlib import closing

import pytest

from rota.errors import InvalidError
from rota.store.database import Database
from rota.store.release_cache import ReleaseCache

from support.real import until
from support.releases import checkout, deploy

JOB = "jobs: {post: {run: x}}"
FILES = {"a.py": "a", "lib/b.sh": "b", "empty": ""}
# It stops, to be killed, once it has written the first file.
UNPACK = """
import os, pathlib, signal, sys
from rota.store.database import Database
from rota.store.release_cache import ReleaseCache
url, folder, release, stops = sys.argv[1:]
rename = pathlib.Path.rename
def rename_and_stop(path, to):
    rename(path, to)
    if path.name == "file":
        os.kill(os.getpid(), signal.SIGSTOP)
if stops:
    pathlib.Path.rename = rename_and_stop
ReleaseCache(Database(url), pathlib.Path(folder), print).unpack(release)
"""


def contents(folder):
    found = (each for each in folder.rglob("*") if not each.is_dir())
    return {str(each.relative_to(folder)): each.read_bytes() for each in found}


@pytest.fixture
def release(site):
    return site.client.deploy(checkout(site, JOB, FILES)).release.id


@pytest.fixture
def caches(site, url):
    """Each stands for a node, and they share a folder."""
    made = []

    def make():
        clock = lambda: site.elapsed  # noqa: E731
        made.append(ReleaseCache(Database(url), site.folder / "cache", lambda: None, clock))
        return made[-1]

    yield make
    for each in made:
        each.close()
        each.start()


def test_a_node_killed_while_unpacking_and_many_at_once_leave_nothing_half_made(site, url, release):
    cache = site.folder / "cache"
    command = [sys.executable, "-c", UNPACK, url, cache, release]
    first = subprocess.Popen([*command, "stops"])
    assert os.WIFSTOPPED(os.waitpid(first.pid, os.WUNTRACED)[1])
    others = [subprocess.Popen([*command, ""]) for _ in range(4)]
    assert contents(cache / ".unfinished") and not (cache / release).exists()
    first.send_signal(signal.SIGKILL)
    assert [each.wait(60) for each in (first, *others)] == [-signal.SIGKILL, 0, 0, 0, 0]
    assert contents(cache / release) == contents(site.folder / "finance")
    assert sorted(os.listdir(cache)) == sorted(
        [".lock", "CACHEDIR.TAG", release, f"{release}.list"]
    )


def test_what_was_lost_or_changed_is_restored_and_nothing_is_overwritten(site, release, caches):
    caches().unpack(release)
    folder = site.folder / "cache" / release
    shutil.rmtree(folder / "lib")
    (folder / "a.py").chmod(0o644)
    (folder / "a.py").write_text("b")
    (restarted := caches()).unpack(release)
    (kept,) = folder.glob("a.py.changed-*")
    assert contents(folder) == contents(site.folder / "finance") | {kept.name: b"b"}
    assert kept.name in restarted.take_troubles()[0]


def test_a_damaged_piece_is_never_run(site, release, caches):
    with site.database.write() as tx:
        tx.execute("UPDATE piece_data SET data = ?", zlib.compress(b"rm -rf"))
    with pytest.raises(InvalidError, match="damaged"):
        caches().unpack(release)
    assert not (site.folder / "cache" / release).exists()


def test_tidying_spares_what_is_in_use_and_what_the_release_did_not_bring(site, release, caches):
    one, other = caches(), caches()
    one.unpack(release)
    other.unpack(release)
    folder = site.folder / "cache" / release
    site.write(folder / "lib/result.csv", "1")
    site.write(folder / "__pycache__/a.cpython-311.pyc", "")
    whole, run = contents(folder), site.client.submit("post")
    deploy(site, JOB, "v2")
    site.elapsed += 7200
    one.tidy()
    site.client.cancel(run)
    assert other.has_folder(f"release:{release}")
    other.tidy()
    one.tidy()
    assert contents(folder) == whole
    site.elapsed += 7200
    other.tidy()
    assert contents(folder) == {"lib/result.csv": b"1"}
    one.unpack(release)
    assert contents(folder) == {name: data for name, data in whole.items() if "pyc" not in name}


def test_a_failure_is_told_once_and_tried_again_and_a_deleted_cache_comes_back(
    site, release, caches
):
    (site.folder / "cache").write_text("in the way")
    cache, folder = caches(), f"release:{release}/lib"
    cache.start()
    assert cache.has_folder(folder) is None
    until(lambda: cache.has_folder(folder) is False)
    assert ["could not unpack" in each for each in cache.take_troubles()] == [True]
    (site.folder / "cache").unlink()
    site.elapsed += 60
    until(lambda: cache.has_folder(folder))
    shutil.rmtree(site.folder / "cache")
    assert cache.has_folder(folder) is None
    until(lambda: cache.has_folder(folder))
    assert os.listdir(cache.locate(folder)) == ["b.sh"]


def test_a_change_to_a_releases_file_is_told_once(site, release, caches):
    (cache := caches()).unpack(release)
    cache.look_for_changes()
    (site.folder / "cache" / release / "a.py").unlink()
    for _ in "12":
        cache.look_for_changes()
    assert ["removed: a.py." in each for each in cache.take_troubles()] == [True]


def test_a_cache_within_the_estate_is_neither_read_nor_deployed(site, url, release):
    folder = site.folder / "finance"
    with closing(Database(url)) as database:
        ReleaseCache(database, folder / "cache", print).unpack(release)
    assert site.client.deploy(folder).release.id == release
