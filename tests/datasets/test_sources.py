import hashlib
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pooch.core
import pytest

from metaphoricity import Unavailable
from metaphoricity.datasets import sources

CONTENT = b"word\tvalue\n" * 100 + b"PK\5\6" + bytes(18)  # also an empty zip
NAME = "norms/file.tsv"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A loopback server for the one registered file. `server.mode` selects its behaviour."""
    release = threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            http.request_count += 1
            if http.mode == "silent":
                release.wait(5)
                return
            if http.mode == "busy" and http.request_count < 3:
                self.send_response(429)
                self.send_header("Retry-After", "0")
                self.end_headers()
                return
            http.paths.append(self.path)
            self.send_response(404 if http.mode == "missing" else 200)
            self.send_header("Content-Length", str(len(CONTENT)))
            self.end_headers()
            self.wfile.write({"altered": CONTENT.swapcase(), "truncated": CONTENT[:50]}.get(http.mode, CONTENT))

        def log_message(self, *_):
            pass

    http = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    http.paths = []
    http.mode, http.request_count, http.url = "valid", 0, f"http://127.0.0.1:{http.server_port}/file.tsv"
    threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setattr(
        sources, "read_registry", lambda: {NAME: sources.Source(hashlib.sha256(CONTENT).hexdigest(), http.url)}
    )
    monkeypatch.setattr(sources, "TIMEOUT_SECONDS", 0.5)
    monkeypatch.setattr(pooch.core, "time", SimpleNamespace(sleep=lambda seconds: None))  # no delay between retries
    monkeypatch.setenv("METAPHORICITY_DATA", str(tmp_path))
    monkeypatch.delenv("METAPHORICITY_MIRROR", raising=False)
    yield http
    release.set()
    http.shutdown()
    http.server_close()


def test_a_file_is_downloaded_once_and_again_when_corrupt(server, tmp_path):
    assert sources.fetch_file(NAME) == sources.fetch_file(NAME) == tmp_path / "raw" / NAME
    assert server.request_count == 1
    sources.fetch_file(NAME).write_bytes(b"corrupt")
    assert sources.fetch_file(NAME).read_bytes() == CONTENT


@pytest.mark.parametrize("mode", ["missing", "altered", "truncated", "silent"])
def test_a_failed_download_says_what_to_do_and_leaves_nothing(server, tmp_path, mode):
    server.mode = mode
    with pytest.raises(Unavailable) as error:
        sources.fetch_file(NAME)
    for part in (NAME, server.url, str(tmp_path / "raw" / NAME), "make demo"):
        assert part in str(error.value)
    assert not [file for file in tmp_path.rglob("*") if file.is_file()]


def test_a_busy_server_is_retried(server):
    server.mode = "busy"
    assert sources.fetch_file(NAME).read_bytes() == CONTENT
    assert server.request_count == 3


@pytest.mark.parametrize("variable", ["http_proxy", "no_proxy"])
def test_nltk_corpora_download_with_or_without_a_proxy(server, monkeypatch, variable):
    """The server is also the proxy, and in that role receives the absolute URL."""
    root = server.url.rpartition("/")[0]
    monkeypatch.setattr(sources, "NLTK_URL", root)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(variable, root if variable == "http_proxy" else "127.0.0.1")
    assert sources.fetch_file(sources.NLTK_CORPORA[0]).read_bytes() == CONTENT
    assert server.paths == [f"{root}/wordnet.zip" if variable == "http_proxy" else "/wordnet.zip"]


def test_an_nltk_corpus_must_be_a_zip_file(server, monkeypatch):
    monkeypatch.setattr(sources, "NLTK_URL", server.url.rpartition("/")[0])
    path = sources.fetch_file(sources.NLTK_CORPORA[0])
    path.write_bytes(b"corrupt")
    assert sources.fetch_file(sources.NLTK_CORPORA[0]).read_bytes() == CONTENT
    path.unlink()
    server.mode = "altered"
    with pytest.raises(Unavailable, match="not a zip file"):
        sources.fetch_file(sources.NLTK_CORPORA[0])
    assert not list(path.parent.iterdir())


def test_a_download_logs_nothing(server, monkeypatch):
    records = []
    monkeypatch.setattr(pooch.get_logger(), "handle", records.append)
    sources.fetch_file(NAME)
    assert records == []


def test_the_mirror_replaces_the_download_and_is_verified(server, tmp_path, monkeypatch):
    monkeypatch.setenv("METAPHORICITY_MIRROR", str(tmp_path / "mirror"))
    mirror_file = tmp_path / "mirror" / NAME
    with pytest.raises(Unavailable, match="not found in METAPHORICITY_MIRROR"):
        sources.fetch_file(NAME)
    with pytest.raises(Unavailable, match=r"(?s)wordnet.zip.*https://.*make demo"):
        sources.fetch_file(sources.NLTK_CORPORA[0])
    mirror_file.parent.mkdir(parents=True)
    mirror_file.write_bytes(CONTENT + b"\n")
    with pytest.raises(Unavailable, match="SHA-256"):
        sources.fetch_file(NAME)
    mirror_file.write_bytes(CONTENT)
    assert sources.fetch_file(NAME) == mirror_file
    assert server.request_count == 0


def test_every_url_is_pinned_to_a_commit():
    assert len(sources.list_file_names("discourse-met-lit/2.")) == 50
    assert all(re.match(r"https://.*/[0-9a-f]{40}/", source.url) for source in sources.read_registry().values())


def test_the_registry_agrees_with_the_mirrors_list(mirror):
    rows = [line.split("\t") for line in (mirror / "SOURCES.tsv").read_text().splitlines()]
    assert sources.read_registry().items() <= {name: (sha256, url) for name, sha256, _, url in rows}.items()
