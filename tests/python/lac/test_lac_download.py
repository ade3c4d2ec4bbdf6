"""Baidu's archive, from a package index that the test serves itself."""

import hashlib
import io
import os
import subprocess
import sys
import tarfile
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

from lac_model import write_baidu_models
from raggedrnn._lac import download
from raggedrnn.lac import LAC

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="moves the cache as Linux allows")


def archive_of(folder):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.add(folder, "LAC-2.1.2/LAC")
        for name in ("../escaped", "LAC-2.1.2/setup.py", "lac_model/conf/../../../../escaped"):
            archive.addfile(tarfile.TarInfo(name))
        link = tarfile.TarInfo("lac_model/conf/link")
        link.type, link.linkname = tarfile.SYMTYPE, str(folder)
        archive.addfile(link)
    return buffer.getvalue()


@pytest.fixture
def index(tmp_path, monkeypatch):
    models = write_baidu_models(tmp_path / "models")
    page = "".join(f'<a href="../../f/LAC-2.1.{n}.tar.gz#a=b">{n}</a>' for n in (1, 2))
    files = {
        "/simple/lac/": page.encode(),
        f"/f/{download.ARCHIVE}": (archive := archive_of(models)),
    }
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path in files else 404)
            self.end_headers()
            self.wfile.write(files.get(self.path, b""))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://me:secret@127.0.0.1:{server.server_port}/simple"
        monkeypatch.setenv("PIP_INDEX_URL", url)
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
        monkeypatch.setattr(download, "SHA256", hashlib.sha256(archive).hexdigest())
        wanted = LAC(models, "rank").run("山水a火")
        cache = tmp_path / "cache/raggedrnn"
        yield SimpleNamespace(
            url=url, files=files, requests=requests, archive=archive, cache=cache, wanted=wanted
        )
        server.shutdown()


def test_it_is_fetched_once_and_only_the_models_are_extracted(index, tmp_path, capfd):
    for _ in range(2):
        assert LAC(mode="rank").run("山水a火") == index.wanted
    assert len(index.requests) == 2
    assert "Baidu's LAC models" in capfd.readouterr()[1]
    assert not [
        path for path in tmp_path.rglob("*") if path.name in ("escaped", "setup.py", "link")
    ]


def test_pips_own_settings_name_the_index(index, tmp_path, monkeypatch):
    pytest.importorskip("pip")
    (settings := tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {index.url}\n")
    monkeypatch.setenv("PIP_CONFIG_FILE", str(settings))
    for name in ("PIP_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL"):
        monkeypatch.delenv(name, raising=False)
    assert download._package_index()[0] == index.url


def test_processes_that_start_together_fetch_it_once(index):
    script = f"from raggedrnn._lac import download; download.SHA256 = {download.SHA256!r}\n"
    script += (
        f"from raggedrnn.lac import LAC; assert LAC(mode='rank').run('山水a火') == {index.wanted!r}"
    )
    children = [subprocess.Popen([sys.executable, "-c", script], env=os.environ) for _ in range(3)]
    assert [child.wait() for child in children] == [0, 0, 0]
    assert len(index.requests) == 2


def test_a_wrong_file_leaves_nothing_in_the_cache(index):
    index.files[f"/f/{download.ARCHIVE}"] = index.archive[:-1]
    with pytest.raises(ValueError, match="SHA-256 is wrong"):
        LAC()
    assert {path.name for path in index.cache.iterdir()} <= {"lac.lock"}


def test_without_an_index_the_error_says_what_to_put_where(index):
    index.files.clear()
    with pytest.raises(
        OSError, match=f"Get {download.ARCHIVE} .* put it in {index.cache}"
    ) as caught:
        LAC()
    assert "secret" not in str(caught.value)
    (index.cache / download.ARCHIVE).write_bytes(index.archive)
    assert LAC(mode="rank").run("山水a火") == index.wanted


def test_an_archive_as_the_model_path(index, tmp_path):
    (path := tmp_path / "mine.tgz").write_bytes(index.archive[:-300])
    with pytest.raises(ValueError, match=r"mine\.tgz: .*no whole archive"):
        LAC(path)
    path.write_bytes(index.archive)
    assert LAC(path, "rank").run("山水a火") == index.wanted
    assert not index.requests


def test_uvs_index_may_have_a_name(index, monkeypatch):
    monkeypatch.delenv("PIP_INDEX_URL")
    monkeypatch.setenv("UV_DEFAULT_INDEX", f"my-index={index.url}")
    assert LAC(mode="rank").run("山水a火") == index.wanted
