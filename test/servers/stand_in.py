"""A small server on a thread of the test, for which a function gives the answers."""

import json
import re
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        path, _, query = self.path.partition("?")
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        request = SimpleNamespace(method=self.command, path=path, headers=self.headers, body=body)
        request.query, request.form = dict(parse_qsl(query)), dict(parse_qsl(body))
        request.time = time.monotonic()
        self.server.requests.append(request)
        status, headers, answer = self.server.answer(request)
        if not isinstance(answer, bytes):
            answer = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        for name, text in {"Content-Length": len(answer), **headers}.items():
            self.send_header(name, str(text))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(answer)

    do_HEAD = do_POST = do_PUT = do_GET

    def log_message(self, *_):
        pass


class StandIn(ThreadingHTTPServer):
    """`answer(request)` gives the status, the headers and a body of bytes, text or JSON."""

    request_queue_size = 512

    def __init__(self, answer, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        self.answer, self.requests = answer, []
        self.port = self.server_address[1]
        self.url = f"http://{address}:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def handle_error(self, request, client_address):
        if not isinstance(sys.exception(), ConnectionError):
            super().handle_error(request, client_address)

    def close(self):
        self.shutdown()
        self.server_close()


def file_answer(request, data, etag, headers=None):
    """Answers with a file's bytes, by Range and If-Match."""
    headers = {"ETag": f'"{etag}"', "Accept-Ranges": "bytes", **(headers or {})}
    if request.headers.get("If-Match", headers["ETag"]) != headers["ETag"]:
        return 412, {}, b""
    if not (asked := re.fullmatch(r"bytes=(\d+)-(\d*)", request.headers.get("Range", ""))):
        return 200, headers, data
    first, last = int(asked[1]), min(int(asked[2] or len(data)), len(data) - 1)
    if first > last:
        return 416, {"Content-Range": f"bytes */{len(data)}"}, b""
    headers["Content-Range"] = f"bytes {first}-{last}/{len(data)}"
    return 206, headers, data[first : last + 1]
