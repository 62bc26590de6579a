"""A model hub on loopback for the real client, with both of its routes: plain HTTP and Xet."""

import hashlib
import json
import struct
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

COMMIT_HASH = "a" * 40
LFS_SUFFIXES = (".bin", ".safetensors", ".model")  # stored outside git, and identified by their SHA-256
CHUNK_SIZE = 2**16


@dataclass
class MockHub:
    """``models`` maps a name to a directory, to a status, or to None for a dropped connection."""

    models: dict
    default_status: int = 404  # the status of any other name
    gated: bool = False
    error_responses: dict = field(default_factory=dict)  # file name -> (status, headers)
    valid_token: str = "xet"
    transient_status: int | None = None  # the response to the first request for each URL of the hub
    corrupt_weights: object = None  # a function that alters the bytes of the weights
    sends_checksums: bool = True
    requests: list = field(default_factory=list)
    downloads: list = field(default_factory=list)  # (route, file name) of each download
    xet_files: dict = field(default_factory=dict)  # Xet hash -> path
    address: str = ""

    def handle_request(self, method, path, headers):
        is_first_request = path not in self.requests
        self.requests.append(path)
        parts = path.partition("?")[0].strip("/").split("/")
        if "Authorization" in headers and headers["Authorization"] not in (
            "Bearer xet",
            f"Bearer {self.valid_token}",
        ):
            return 401, {}, b""
        if parts[0] in ("xet-token", "v1", "v2", "xorbs"):
            return self._serve_xet(parts, headers)
        if self.transient_status and is_first_request:
            return self.transient_status, {}, b""
        is_listing = parts[0] == "api"
        parts = parts[2:] if is_listing else parts
        model = self.models.get("/".join(parts[:2]), self.default_status)
        if model is None or isinstance(model, int):
            return model, {}, b""
        if len(parts) > 3 and parts[3] not in ("main", COMMIT_HASH):
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        if is_listing:
            files = [{"rfilename": file.name} for file in Path(model).iterdir()]
            return _build_json_response(
                {"id": "x/y", "sha": COMMIT_HASH, "gated": self.gated and "auto", "siblings": files}
            )
        if parts[-1] in self.error_responses:
            return *self.error_responses[parts[-1]], b""
        return self._serve_file(method, Path(model, parts[-1]))

    def _serve_file(self, method, file):
        body = file.read_bytes()
        checksum = hashlib.sha1(b"blob %d\0" % len(body) + body).hexdigest()
        headers = {"X-Repo-Commit": COMMIT_HASH, "Content-Length": len(body)}
        if file.suffix in LFS_SUFFIXES:
            from hf_xet import hash_files

            checksum, xet_hash = hashlib.sha256(body).hexdigest(), hash_files([str(file)])[0].hash
            self.xet_files[xet_hash] = file
            headers |= {"X-Xet-Hash": xet_hash, "X-Xet-Refresh-Route": f"{self.address}/xet-token"}
        headers["ETag"] = f'"{checksum if self.sends_checksums else checksum[:12]}"'
        if method == "GET":
            self.downloads.append(("http", file.name))
        return 200, headers, self._read_content(file)

    def _read_content(self, file):
        return (
            self.corrupt_weights(file.read_bytes())
            if self.corrupt_weights and file.suffix in LFS_SUFFIXES[:2]
            else file.read_bytes()
        )

    def _serve_xet(self, parts, headers):
        """A file is one xorb of uncompressed chunks (huggingface.co/docs/xet/download-protocol)."""
        if parts[0] == "xet-token":
            token = {"casUrl": self.address, "accessToken": "xet", "exp": 2**32}
            names = ("X-Xet-Cas-Url", "X-Xet-Access-Token", "X-Xet-Token-Expiration")
            return 200, dict(zip(names, token.values(), strict=True)), json.dumps(token).encode()
        if parts[0] == "v2" or parts[-1] not in self.xet_files:
            return 404, {}, b""
        file = self.xet_files[parts[-1]]
        body = self._read_content(file)
        chunks = [body[start : start + CHUNK_SIZE] for start in range(0, len(body), CHUNK_SIZE)]
        xorb = b"".join(struct.pack("<II", len(chunk) << 8, len(chunk) << 8) + chunk for chunk in chunks)
        if parts[0] == "xorbs":
            self.downloads.append(("xet", file.name))
            return 206, {"Content-Range": f"bytes 0-{len(xorb) - 1}/{len(xorb)}"}, xorb
        if not headers.get("Range", "bytes=0-").startswith("bytes=0-"):
            return 416, {}, b""
        span = {"start": 0, "end": len(chunks)}
        fetch_info = {
            "url": f"{self.address}/xorbs/{parts[-1]}",
            "url_range": {"start": 0, "end": len(xorb) - 1},
        }
        return _build_json_response(
            {
                "offset_into_first_range": 0,
                "terms": [{"hash": parts[-1], "unpacked_length": len(body), "range": span}],
                "fetch_info": {parts[-1]: [fetch_info | {"range": span}]},
            }
        )


def _build_json_response(value):
    return 200, {"Content-Type": "application/json"}, json.dumps(value).encode()


@contextmanager
def serve_hub(hub):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = hub.handle_request(self.command, self.path, self.headers)
            if status is None:
                return
            self.send_response(status)
            for name, value in ({"Content-Length": len(body)} | headers).items():
                self.send_header(name, value)
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        do_HEAD = do_CONNECT = do_POST = do_GET  # noqa: N815, http.server dispatches on these names

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        hub.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            server.shutdown()
