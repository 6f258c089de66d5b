"""Starts and controls store-server, whose settings server.h lists. The benchmarks use this too."""

import http.client
import json
import subprocess
from collections import namedtuple
from pathlib import Path
from urllib.parse import quote, urlencode

Logged = namedtuple("Logged", "method target range status bytes fault")


class StoreServer:
    """Serves `root`, or stands before the local server at the port `upstream`."""

    def __init__(self, build, **settings):
        self.root = settings.get("root")
        self._log = settings.get("log")
        command = [Path(build) / "bin/store-server", *(f"{k}={v}" for k, v in settings.items())]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.port = int(self.process.stdout.readline())
        self.url = f"http://127.0.0.1:{self.port}"
        # With these, the folder ROOT/name is s3://name.
        self.variables = {"AWS_ENDPOINT_URL": self.url, "AWS_REGION": "us-east-1"}
        self.variables["AWS_EC2_METADATA_DISABLED"] = "true"

    def set(self, **settings):
        """Changes settings, and gives the counters."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        connection.request("GET", "/_control?" + urlencode(settings, quote_via=quote))
        with connection.getresponse() as response:
            assert response.status == 200, f"the server does not know {settings}"
            counters = json.load(response)
        connection.close()
        return counters

    def counters(self):
        """requests, gets, heads, lists, body_bytes, faults, connections and most_in_flight."""
        return self.set()

    def log(self):
        rows = (line.split(" ") for line in Path(self._log).read_text().splitlines())
        return [Logged(*row[:3], int(row[3]), int(row[4]), row[5]) for row in rows]

    def clear(self):
        self.set(clear=1)
        if self._log:
            Path(self._log).write_text("")

    def close(self):
        self.process.kill()
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
