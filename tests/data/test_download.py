from hashlib import sha256
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Event, Thread
from types import SimpleNamespace

import pytest

from mda.data import download
from mda.data.download import Download, is_cached
from mda.errors import InputError


@pytest.fixture
def serve_responses(monkeypatch, tmp_path):
    """Run a local server that sends the listed responses in order, and then status 503."""
    monkeypatch.setenv("MDA_DATA", str(tmp_path))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda seconds: None))
    pending_responses, shutdown_event = [], Event()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            response = pending_responses.pop(0) if pending_responses else "error"
            if response == "error":
                self.send_error(503)
            elif response == "timeout":
                shutdown_event.wait()
            else:
                self.send_response(200)
                self.send_header("Content-Length", "5")
                self.end_headers()
                self.wfile.write(response)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        Thread(target=server.serve_forever, args=(0.01,)).start()

        def serve_responses(*responses):
            pending_responses[:] = responses
            url = f"http://127.0.0.1:{server.server_port}/a.txt"
            return Download("corpus/a.txt", sha256(b"valid").hexdigest(), url)

        yield serve_responses
        shutdown_event.set()
        server.shutdown()


def test_fetch_downloads_once(serve_responses, tmp_path):
    file = serve_responses(b"valid")
    assert not file.is_present()
    assert file.fetch() == tmp_path / "corpus/a.txt"
    assert file.is_present()
    assert file.fetch().read_bytes() == b"valid"


def test_fetch_retries_http_error_truncation_and_checksum_mismatch(serve_responses):
    assert serve_responses("error", b"va", b"other", b"valid").fetch().read_bytes() == b"valid"


def test_fetch_times_out_on_unresponsive_server(serve_responses, monkeypatch):
    monkeypatch.setattr(download, "TIMEOUT", 0.05)
    with pytest.raises(InputError, match="Timeout"):
        serve_responses(*["timeout"] * 4).fetch()


@pytest.mark.parametrize("response", ["error", b"other"])
def test_fetch_error_names_file_url_and_directory(serve_responses, tmp_path, response):
    file = serve_responses(*[response] * 4, b"valid")
    with pytest.raises(InputError, match=r"a\.txt is missing") as error:
        file.fetch()
    assert file.url in str(error.value)
    assert str(tmp_path / "corpus") in str(error.value)
    assert not list((tmp_path / "corpus").iterdir())


def test_corrupt_cached_file_is_replaced_or_rejected(serve_responses):
    serve_responses(b"valid").fetch().write_bytes(b"other")
    with pytest.raises(InputError, match="corrupt"):
        serve_responses().fetch()
    assert serve_responses(b"valid").fetch().read_bytes() == b"valid"


def test_is_cached_is_false_for_empty_cache(serve_responses):
    assert not is_cached("amazon")
