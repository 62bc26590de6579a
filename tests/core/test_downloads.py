import hashlib
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from clozeit import ClozeitError
from clozeit.core.downloads import fetch_file

BODY = b"la neve scende\n" * 100
SHA256 = hashlib.sha256(BODY).hexdigest()


@pytest.fixture
def server(tmp_path, monkeypatch):
    """Serve each (status, body) of ``responses`` once, with the Content-Length of the full body."""
    monkeypatch.setenv("CLOZEIT_CACHE", str(tmp_path / "cache"))
    monkeypatch.delenv("CLOZEIT_MIRROR", raising=False)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, body = self.server.responses.pop(0)
            self.send_response(status)
            self.send_header("Content-Length", str(len(BODY)))
            self.end_headers()
            self.wfile.write(body)

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.url = f"http://127.0.0.1:{server.server_port}/texts/neve.txt"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_file_is_downloaded_once(server):
    server.responses = [(200, BODY), (500, BODY)]
    assert (
        fetch_file(server.url, SHA256).read_bytes()
        == fetch_file(server.url, SHA256.upper()).read_bytes()
        == BODY
    )
    assert len(server.responses) == 1


@pytest.mark.parametrize(
    ("response", "cause"),
    [((200, BODY[:50]), "could not be downloaded"), ((200, BODY.upper()), "checksum"), ((404, BODY), "404")],
)
def test_failed_download_is_not_cached(server, response, cause):
    server.responses = [response, (200, BODY)]
    with pytest.raises(ClozeitError, match=cause):
        fetch_file(server.url, SHA256)
    assert fetch_file(server.url, SHA256).read_bytes() == BODY


def test_mirror_lookup_selects_by_checksum(server, tmp_path, monkeypatch):
    for directory, body in (("a", b"another text"), ("b", BODY)):
        (tmp_path / "mirror" / directory).mkdir(parents=True)
        (tmp_path / "mirror" / directory / "neve.txt").write_bytes(body)
    monkeypatch.setenv("CLOZEIT_MIRROR", str(tmp_path / "mirror"))
    server.responses = []
    assert fetch_file(server.url, SHA256) == tmp_path / "mirror" / "b" / "neve.txt"
