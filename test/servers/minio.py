"""MinIO, a real S3 server that checks signatures, and as much of a client as fills its buckets."""

import hashlib
import hmac
import http.client
import json
import os
import re
import socket
import subprocess
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

KEY, SECRET, REGION = "testkey", "testsecret123", "eu-north-1"


def signed_headers(method, host, path, query, body, service, region=REGION, stamp=None):
    stamp = stamp or time.strftime("%Y%m%dT%H%M%SZ", time.gmtime())
    digest = hashlib.sha256(body).hexdigest()
    headers = {"host": host, "x-amz-content-sha256": digest, "x-amz-date": stamp}
    names, scope = ";".join(headers), f"{stamp[:8]}/{region}/{service}/aws4_request"
    lines = [method, path, query, *(f"{k}:{v}" for k, v in headers.items()), "", names, digest]
    hashed = hashlib.sha256("\n".join(lines).encode()).hexdigest()
    key = f"AWS4{SECRET}".encode()
    for part in [*scope.split("/"), f"AWS4-HMAC-SHA256\n{stamp}\n{scope}\n{hashed}"]:
        key = hmac.digest(key, part.encode(), "sha256")
    proof = f"Credential={KEY}/{scope}, SignedHeaders={names}, Signature={key.hex()}"
    return {**headers, "authorization": f"AWS4-HMAC-SHA256 {proof}"}


class Minio:
    def __init__(self, program, folder):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        settings = {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET, "SITE_REGION": REGION}
        settings |= {"BROWSER": "off", "UPDATE": "off"}
        command = ["setpriv", "--pdeathsig=KILL", program, "server", folder / "data", "--quiet"]
        command += ["--address", f"127.0.0.1:{self.port}", "--certs-dir", folder / "certs"]
        self.process = subprocess.Popen(
            command,
            env=os.environ | {f"MINIO_{name}": text for name, text in settings.items()},
            stdout=subprocess.DEVNULL,
            start_new_session=True,
        )
        deadline = time.monotonic() + 120
        while not self._is_ready():
            assert (
                self.process.poll() is None and time.monotonic() < deadline
            ), "MinIO did not start"
            time.sleep(0.1)

    def _is_ready(self):
        try:
            return bool(self.request("GET", "/"))
        except (OSError, AssertionError):
            return False

    def request(self, method, path, body=b"", query="", service="s3"):
        host = f"127.0.0.1:{self.port}"
        headers = signed_headers(method, host, quote(path), query, body, service)
        if service == "sts":
            headers["content-type"] = "application/x-www-form-urlencoded"
        status, _, answer = self.send(method, quote(path) + (query and f"?{query}"), body, headers)
        assert status < 300, answer
        return answer

    def send(self, method, target, body, headers):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            connection.request(method, target, body, headers)
            response = connection.getresponse()
            return response.status, {}, response.read()

    def temporary_keys(self):
        """A new key, secret and session token that the server accepts."""
        form = b"Action=AssumeRole&Version=2011-06-15"
        answer = self.request("POST", "/", form, service="sts").decode()
        names = ("AccessKeyId", "SecretAccessKey", "SessionToken")
        return {name: re.search(f"<{name}>(.*?)<", answer)[1] for name in names}

    def close(self):
        self.process.kill()
        self.process.wait()


class Bucket:
    """A new bucket, which stoker reaches through the store server `proxy`."""

    def __init__(self, minio, name, proxy):
        self.minio, self.name, self.proxy, self.url = minio, name, proxy, f"s3://{name}"
        minio.request("PUT", f"/{name}")

    def put(self, key, data):
        self.minio.request("PUT", f"/{self.name}/{key}", data)
        return f"{self.url}/{key}"

    def delete(self, key):
        self.minio.request("DELETE", f"/{self.name}/{key}")

    def upload(self, folder, prefix="data"):
        """Copies a folder's files, and gives the URL of the copy."""
        for file in filter(Path.is_file, Path(folder).rglob("*")):
            self.put(f"{prefix}/{file.relative_to(folder)}", file.read_bytes())
        return f"{self.url}/{prefix}"

    def make_public(self):
        rule = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
        rule["Resource"] = [f"arn:aws:s3:::{self.name}", f"arn:aws:s3:::{self.name}/*"]
        policy = json.dumps({"Version": "2012-10-17", "Statement": [rule]})
        self.minio.request("PUT", f"/{self.name}", policy.encode(), "policy=")
