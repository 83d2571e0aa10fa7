"""A stand-in for the model hub on loopback, which can be made slow or faulty.

with mock_hub() as hub:
    hub.fault = "cut"
    subprocess.run([...], env=os.environ | hub.environment(tmp_path))

It serves whatever is in this machine's real cache, and any folder put in `hub.folders`.
"""

import hashlib
import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import huggingface_hub
import huggingface_hub.constants

REAL_CACHE = Path(huggingface_hub.constants.HF_HUB_CACHE)
FOLDER_COMMIT = "f" * 40
XET_HASH = "e" * 64
BLOCK = 256 * 1024


class MockHub(ThreadingHTTPServer):
    """`fault` and `bytes_per_second` can be changed while it runs.

    Faults: "down" hangs up at once, "silent" never answers, "cut" hangs up halfway through the
    weights, "portal" answers everything with an empty page, and a number is sent as the HTTP
    status, with `fault_headers`.
    """

    def __init__(self, fault=None, bytes_per_second=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.fault, self.bytes_per_second = fault, bytes_per_second
        self.fault_headers = {}
        self.sent = 0  # bytes of files
        self.folders = {}  # hub id to folder
        self.is_mirror = False  # a mirror's 404 doesn't say what is missing
        self.offers_xet = False  # in its headers only: it has no Xet store
        self.requests = []  # (method, file name)
        self.closing = threading.Event()

    def environment(self, home):
        """Variables that give another process this hub, and a cache of its own under `home`."""
        return {
            "HF_ENDPOINT": self.url,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(Path(home) / "hub"),
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_OFFLINE": "0",
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }

    @property
    def downloaded(self):
        return [name for method, name in self.requests if method == "GET"]

    def locate(self, repo, revision):
        """The folder and commit of a model, or None."""
        if repo in self.folders:
            return Path(self.folders[repo]), FOLDER_COMMIT
        config = huggingface_hub.try_to_load_from_cache(repo, "config.json", REAL_CACHE, revision)
        return (Path(config).parent, Path(config).parent.name) if isinstance(config, str) else None


def _checksum(path):
    if path.is_symlink():
        return path.readlink().name
    data = path.read_bytes()
    if path.suffix == ".safetensors":
        return hashlib.sha256(data).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(data) + data).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, status, headers):
        self.send_response(status)
        for name, value in ({"Content-Length": 0} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()

    def do_GET(self):
        hub = self.server
        asked = re.fullmatch(r"/([\w.-]+/[\w.-]+)/resolve/(\w+)/([\w.-]+)", self.path)
        if not asked:
            return self.reply(404, {})
        hub.requests.append((self.command, asked[3]))
        if hub.fault == "silent":
            hub.closing.wait()
        if hub.fault in ("down", "silent"):
            return None
        if isinstance(hub.fault, int):
            return self.reply(hub.fault, hub.fault_headers)
        if hub.fault == "portal":
            return self.reply(200, {})
        if not (found := hub.locate(asked[1], asked[2])):
            return self.reply(404, {"X-Error-Code": "RepoNotFound"})
        path, headers = found[0] / asked[3], {"X-Repo-Commit": found[1]}
        if not path.is_file():
            return self.reply(
                404, {} if hub.is_mirror else headers | {"X-Error-Code": "EntryNotFound"}
            )
        size, resumed = path.stat().st_size, re.match(r"bytes=(\d+)", self.headers["Range"] or "")
        start = int(resumed[1]) if resumed else 0
        headers |= {"ETag": f'"{_checksum(path)}"', "Content-Length": size - start}
        if hub.offers_xet and path.suffix == ".safetensors":
            headers |= {"X-Xet-Hash": XET_HASH, "X-Xet-Refresh-Route": f"{hub.url}/xet-token"}
        if resumed:
            headers["Content-Range"] = f"bytes {start}-{size - 1}/{size}"
        self.reply(206 if resumed else 200, headers)
        return self.send_file(path, start, size) if self.command == "GET" else None

    do_HEAD = do_GET

    def send_file(self, path, start, size):
        hub = self.server
        end = size // 2 if hub.fault == "cut" and path.suffix == ".safetensors" else size
        with path.open("rb") as file, suppress(ConnectionError):
            file.seek(start)
            while file.tell() < end and hub.fault != "down" and not hub.closing.is_set():
                block = file.read(min(BLOCK, end - file.tell()))
                self.wfile.write(block)
                hub.sent += len(block)
                if hub.bytes_per_second:
                    hub.closing.wait(len(block) / hub.bytes_per_second)


@contextmanager
def mock_hub(fault=None, bytes_per_second=None):
    with MockHub(fault, bytes_per_second) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.closing.set()
            hub.shutdown()
