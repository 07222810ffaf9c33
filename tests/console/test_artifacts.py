"""Artifacts are listed with their run, and can only be downloaded."""

from urllib.parse import unquote

import pytest

from rota.model.limits import ARTIFACT_CHUNK
from rota.operations.runs import artifacts
from rota.web.console.artifact_pages import as_attachment

from support.artifacts import store
from support.console import signed_in


def downloads(page):
    return [given["href"] for _, given in page.elements if "download" in given]


def test_an_artifact_is_an_attachment_that_is_read_in_pieces(each_api, monkeypatch):
    site, viewer = each_api.site, signed_in(each_api, "viewer")
    files = {'out/Grüße "1" #&?.html': b"<p>" + bytes(ARTIFACT_CHUNK), "empty": b""}
    store(site, run := site.start("report"), files)
    offsets, read = [], artifacts.read
    monkeypatch.setattr(artifacts, "read", lambda *args: offsets.append(args[-1]) or read(*args))

    empty, large = (viewer.get(each) for each in downloads(viewer.page(f"/runs/{run}")))
    assert [large.content, empty.content] == list(files.values())
    assert offsets == [0, ARTIFACT_CHUNK]
    assert large.headers["content-type"] == "application/octet-stream"
    assert large.headers["x-content-type-options"] == "nosniff"
    assert large.headers["content-security-policy"].startswith("sandbox; default-src 'none'")
    assert large.headers["content-disposition"].startswith('attachment; filename="Gr__e _1_ ___.h')


@pytest.mark.parametrize(
    ("path", "plain", "exact"),
    [
        ("a/b/報告.csv", "__.csv", "報告.csv"),
        ('x";\r\nSet-Cookie: a=b', "x____Set-Cookie_ a_b", 'x";__Set-Cookie: a=b'),
        ("..\\up\u202egpj.exe\ud800", ".._up_gpj.exe_", ".._up_gpj.exe_"),
        ("a/..", "artifact", "artifact"),
    ],
)
def test_any_name_is_safe_in_the_header(path, plain, exact):
    kind, old, new = as_attachment(path).split("; ")
    assert (kind, old) == ("attachment", f'filename="{plain}"')
    assert new.isascii() and unquote(new) == f"filename*=UTF-8''{exact}"


def test_a_chain_lists_those_of_its_calls_and_attempts_and_pages_the_rest(api, admin):
    site = api.site
    site.define("jobs: {two: {steps: [{name: a, run: x, retries: 1}]}}", "two.yaml")
    chain = site.start("two")
    store(site, call := site.running()["a"], {"total": b"first"})
    site.end(call, 1)
    site.jump(600)
    store(site, call, {"total": b"second"} | {f"z{n:03}": b"" for n in range(100)}, attempt=2)

    page = admin.page(f"/runs/{chain}")
    assert "10 of 102 are shown" in page.text and f"from two/a #{call}" in page.text
    assert f"/runs/{chain}/artifacts" in page.links
    last = downloads(admin.page(f"/runs/{chain}/artifacts", page=2))[-1]
    assert [admin.get(each).content for each in (downloads(page)[0], last)] == [b"second", b"first"]


def test_only_whoever_sees_the_run_gets_its_artifacts(api, admin):
    store(api.site, run := api.site.start("report"), {"total": b"42"})
    for other in (signed_in(api, "submitter"), signed_in(api, "viewer", team="claims")):
        for path in ("artifacts", "artifact?name=total"):
            assert other.get(f"/runs/{run}/{path}").status_code == 404
    for query in ({"name": "total\0"}, {"name": "total", "attempt": 10**30}, {}):
        assert admin.get(f"/runs/{run}/artifact", **query).status_code == 404
