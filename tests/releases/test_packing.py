"""What a release holds of its folder."""

import os
import random
import sqlite3
import subprocess
from contextlib import closing

import pytest

from rota.definitions.releases.packing import pack
from rota.errors import InvalidError


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())


def packed(folder, secrets=()):
    return pack(str(folder), secrets, lambda done: None)


def files(folder, secrets=()):
    return {each.path for each in packed(folder, secrets).members if each.kind != "folder"}


def test_passwords_databases_and_gits_own_are_left_out_and_listed(tmp_path):
    private = [".env", "a/.env.prod", "prod.env", ".git/HEAD", "keys/real", "a/__pycache__/x.pyc"]
    write(tmp_path, dict.fromkeys([*private, "env/pyvenv.cfg", "site-releases/x", "run.sh"], "x"))
    (tmp_path / "key").symlink_to("keys/real")
    with closing(sqlite3.connect(tmp_path / "site")) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE a (b)")
        found = packed(tmp_path, [str(tmp_path / "key")])
    assert [each.path for each in found.members if each.kind != "folder"] == ["run.sh"]
    assert found.left_out["keys/real"] == found.left_out["key"] == "a secret"
    assert found.left_out["site"] == "a database"
    assert found.left_out["site-releases/"] == "part of a database"


def test_rotaignore_brings_a_folder_back_but_a_password_only_by_its_name(tmp_path):
    names = ["dist/app.jar", "dist/.env", "dist/key.pem", "plain.env", "docs/a.md", "secret"]
    write(tmp_path, dict.fromkeys(names, "x"))
    write(tmp_path, {".gitignore": "dist/\n*.pem\n!.env\n"})
    write(tmp_path, {".rotaignore": b"\xef\xbb\xbfdocs/\r\n!dist\r\n!plain.env\r\n!secret\r\n"})
    found = files(tmp_path, [str(tmp_path / "secret")])
    assert found == {".gitignore", ".rotaignore", "dist/app.jar", "plain.env"}


def test_the_rules_of_the_repository_count_but_not_one_against_the_folder_itself(tmp_path):
    write(tmp_path, {".git/info/exclude": "mine", ".gitignore": "build/\n*.pem"})
    write(tmp_path / "build/estate", dict.fromkeys(["a.sh", "a.pem", "mine"], "x"))
    assert files(tmp_path / "build/estate") == {"a.sh"}


@pytest.mark.parametrize("seed", range(40))
def test_it_leaves_out_just_what_git_ignores(tmp_path, seed):
    chance = random.Random(seed)
    folders, names = ["", "a/", "a/b/", "b/", "b/a/"], ["x.log", "y.sh", "keep.log"]
    write(tmp_path, {folder + name: "x" for folder in folders for name in names})
    rules = [
        "*.log",
        "keep.log",
        "a/",
        "/b",
        "b/*",
        "a/**/y.sh",
        "/y.sh",
        "*",
        "*/",
        "a",
        "# a",
        "a/**",
        "**/b/",
        "\\",
    ]
    for folder in chance.sample(folders, 2):
        lines = [chance.choice(["", "", "!"]) + each for each in chance.sample(rules, 3)]
        write(tmp_path, {f"{folder}.gitignore": "\n".join(lines)})
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    command = ["git", "-c", "core.excludesFile=", "ls-files", "--others", "--exclude-standard"]
    assert files(tmp_path) == set(subprocess.check_output(command, cwd=tmp_path, text=True).split())


def test_links_that_stay_inside_are_kept_as_relative_ones(tmp_path):
    write(tmp_path, {"lib/a.sh": "x"})
    (tmp_path / "lib/b.sh").symlink_to(tmp_path / "lib/a.sh")
    (tmp_path / "shared").symlink_to("lib")
    found = {each.path: each.target for each in packed(tmp_path).members if each.kind == "link"}
    assert found == {"lib/b.sh": "a.sh", "shared": "lib"}


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda path: path.symlink_to("../outside"), "not in the release"),
        (lambda path: path.symlink_to("/etc/passwd"), "not in the release"),
        (os.mkfifo, "a pipe"),
        (lambda path: path.with_name("\udcff").touch(), "not UTF-8"),
    ],
)
def test_what_a_node_could_not_have_is_refused(tmp_path, make, words):
    make(tmp_path / "odd")
    with pytest.raises(InvalidError, match=words):
        packed(tmp_path)
