import os
import threading
import time

import pytest

from rota import folders
from rota.engine.files import lookers, scanner
from rota.engine.files.scanner import Instant, Scanner
from rota.testing import try_job


def test_a_settled_folder_is_not_listed_again_but_a_file_that_is_written_over_is_found(
    tmp_path, monkeypatch
):
    monkeypatch.setattr(folders, "_COARSE", 0.0)
    monkeypatch.setattr(scanner, "_SWEEP", 2)
    for name in "abcdef":
        (tmp_path / name).write_text("x")
    following, clock = Scanner(f"{tmp_path}/*"), iter(range(100))

    def settled(looks):
        found = (following.look(Instant(now := next(clock), now), 1.0, {}) for _ in range(looks))
        return [each.file.size for look in found for each in look.sightings if not each.gone]

    assert settled(2) == [1] * 6
    monkeypatch.setattr(os, "scandir", None)
    (tmp_path / "c").write_text("longer")
    assert settled(6) == [6]


def test_too_many_files_and_a_folder_for_a_pattern_are_named(tmp_path, monkeypatch):
    monkeypatch.setattr(scanner, "MAX_WATCHED", 2)
    for name in "abc":
        (tmp_path / name).touch()
    for pattern, words in ((f"{tmp_path}/*", "more than 2 files"), (str(tmp_path), "is a folder")):
        with pytest.raises(folders.ObstacleError, match=words):
            Scanner(pattern).look(Instant(0, 0), 1.0, {})


def test_a_look_that_hangs_keeps_no_other_waiting(monkeypatch):
    monkeypatch.setattr(lookers, "_SLOW", 0.0)
    began, mount, done = threading.Event(), threading.Event(), threading.Event()
    looker = lookers.InThreads(done.set)
    hung = looker.start(lambda: began.set() or mount.wait(20))
    assert began.wait(20)
    other = looker.start(time.monotonic)
    looker.hurry()
    assert done.wait(20) and other.done() and not hung.done()
    mount.set()
    assert hung.result(20)


def test_a_trial_can_be_given_files(tmp_path):
    trial = try_job(lambda ctx: {"files": ctx.files}, files=[tmp_path / "a"])
    assert trial.outputs == {"files": [f"{tmp_path}/a"]}
