"""Downloads from a server on loopback. The real addresses are replaced before any test runs."""

import hashlib
import io
import tarfile
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from fedtrial.cli import main
from fedtrial.fetch import SOURCES


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        body = self.server.files.get(self.path.rsplit("/", 1)[1])
        if body is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def archive_of(folder):
    buffer = io.BytesIO()
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        member = tarfile.TarInfo(f"{folder}/batch.bin")
        member.size = 7
        archive.addfile(member, io.BytesIO(b"records"))
    return buffer.getvalue()


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {}, []
        server.address = f"http://127.0.0.1:{server.server_port}"
        for name, source in SOURCES.items():
            files = {
                file: archive_of(source.unpacks_to) if source.unpacks_to else file.encode()
                for file in source.md5s
            }
            md5s = {file: hashlib.md5(body).hexdigest() for file, body in files.items()}
            server.files |= files
            monkeypatch.setitem(SOURCES, name, replace(source, address=server.address, md5s=md5s))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setenv("FEDTRIAL_DATA", str(tmp_path))
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


@pytest.mark.parametrize("name", ["mnist", "fashion-mnist"])
def test_only_missing_or_damaged_files_are_fetched(server, tmp_path, capsys, name):
    assert main(["fetch", name]) == 0
    assert "100%" in capsys.readouterr().err
    (tmp_path / name / "t10k-labels-idx1-ubyte.gz").write_text("damaged")
    assert main(["fetch", name]) == 0
    assert server.requests[4:] == ["/t10k-labels-idx1-ubyte.gz"]
    files = list((tmp_path / name).iterdir())
    assert len(files) == 4
    assert all(file.read_text() == file.name for file in files)


@pytest.mark.parametrize(("name", "count"), [("heart-disease", 4), ("adult", 2)])
def test_tables_are_fetched_as_they_are(tmp_path, name, count):
    assert main(["fetch", name]) == 0
    assert [x.read_text() == x.name for x in (tmp_path / name).iterdir()] == [True] * count


@pytest.mark.parametrize(
    ("name", "folder"), [("cifar10", "cifar-10-batches-bin"), ("cifar100", "cifar-100-binary")]
)
def test_an_archive_is_unpacked_once(server, tmp_path, name, folder):
    arguments = ["fetch", name, "--out", str(tmp_path / "o"), "--mirror", f"{server.address}/m/"]
    assert main(arguments) == main(arguments) == 0
    assert server.requests == [f"/m/{next(iter(SOURCES[name].md5s))}"]
    assert [entry.name for entry in (tmp_path / "o" / name).iterdir()] == [folder]
    assert (tmp_path / "o" / name / folder / "batch.bin").read_bytes() == b"records"


@pytest.mark.parametrize("name", ["mnist", "cifar10"])
@pytest.mark.parametrize(("body", "cause"), [(None, "404"), (b"a login page", "MD5")])
def test_a_failed_download_leaves_nothing(server, tmp_path, capsys, name, body, cause):
    server.files = dict.fromkeys(server.files, body)
    assert main(["fetch", name]) == 1
    message = capsys.readouterr().err.splitlines()[-1]
    assert f"cannot fetch {server.address}/" in message
    assert cause in message
    assert list((tmp_path / name).iterdir()) == []


def test_without_a_folder_it_says_what_to_set(server, monkeypatch, capsys):
    monkeypatch.delenv("FEDTRIAL_DATA")
    assert main(["fetch", "mnist"]) == 2
    assert "set FEDTRIAL_DATA" in capsys.readouterr().err
    assert server.requests == []
