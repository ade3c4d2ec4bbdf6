"""Models for the web tests, a server of the package, and a page in headless Chromium."""

import shutil
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
import soundfile
from playwright.sync_api import sync_playwright

from repository import ROOT


@pytest.fixture(scope="session")
def voice():
    """Two seconds at 16 kHz: a buzz that swells and fades, over some noise."""
    t = np.arange(32000) / 16000
    buzz = sum(np.sin(2 * np.pi * n * (140 * t + 10 * t**2)) / n for n in range(1, 20))
    noise = np.random.default_rng(0).normal(0, 0.01, len(t))
    return np.float32(0.2 * buzz * np.sin(2 * np.pi * t) ** 2 + noise)


@pytest.fixture(scope="session")
def browser(tmp_path_factory, voice):
    heard = tmp_path_factory.mktemp("microphone") / "voice.wav"
    soundfile.write(heard, voice, 16000)
    flags = [
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={heard}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def site(tmp_path):
    """A folder with the package in raggedrnn/. It is served with no headers of isolation."""
    (tmp_path / "raggedrnn").symlink_to(ROOT / "js")
    (tmp_path / "index.html").write_text('<!doctype html><link rel="icon" href="data:,">')
    return tmp_path


@pytest.fixture
def page(browser, site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        origin = f"http://127.0.0.1:{server.server_port}/"
        page, faults = browser.new_page(base_url=origin), []
        page.on("pageerror", faults.append)
        page.on("request", lambda r: (r.method == "GET" and origin in r.url) or faults.append(r))
        page.goto("/")
        yield page
        page.close()
        server.shutdown()
    assert not faults
