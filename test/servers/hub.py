"""A stand-in for the Hugging Face hub, written from its documented API.

Like the hub, it sends small text files itself, and redirects to a signed URL on another host for
the rest. That host's ETags are not the hub's.
"""

import hashlib
import re
from pathlib import Path
from urllib.parse import quote, unquote, urlencode

from servers.stand_in import StandIn, file_answer

REPO = r"(?P<id>[^/]+(?:/[^/]+)?)"
API = re.compile(rf"/api/(?P<kind>datasets|models)/{REPO}/(?P<call>revision|tree)/(?P<rest>.+)")
RESOLVE = re.compile(rf"/(?:(?P<kind>datasets)/)?{REPO}/(?P<call>resolve)/(?P<rest>.+)")


def refusal(status, code):
    return status, {"X-Error-Code": code, "X-Error-Message": code}, {"error": code}


def is_large(path, data):
    return len(data) > 0 and not path.endswith((".json", ".md", ".txt", ".csv"))


def oids(data):
    """Git's, and that of the large file."""
    blob = hashlib.sha1(b"blob %d\0" % len(data) + data)
    return blob.hexdigest(), hashlib.sha256(data).hexdigest()


class Hub:
    def __init__(self):
        self.api = StandIn(self._answer)
        self.cdn = StandIn(self._answer_signed, "127.0.0.2")
        self.url = self.api.url
        self.page_size = 1000
        self.tokens = {}  # of repositories, by "datasets/OWNER/NAME" or "models/OWNER/NAME"
        self.gated = set()  # those of them that anyone may list
        self.renamed = {}  # old id: new id
        self.users = {}  # token: name
        self.limited = 0  # so many of the next requests get 429
        self.signature = 0  # raising it makes the signed URLs expire
        self._revisions, self._large = {}, {}

    def commit(self, name, files, revision="main", kind="datasets"):
        """Makes a folder, or a dict of paths and bytes, the revision's content. Gives its URL."""
        if not isinstance(files, dict):
            found = filter(Path.is_file, Path(files).rglob("*"))
            files = {str(file.relative_to(files)): file.read_bytes() for file in found}
        commit = hashlib.sha1(repr(sorted((k, oids(v)) for k, v in files.items())).encode())
        self.last_commit = commit.hexdigest()
        content = (self.last_commit, files)
        revisions = self._revisions.setdefault(f"{kind}/{name}", {})
        revisions |= {revision: content, self.last_commit: content}
        return f"hf://datasets/{name}" if kind == "datasets" else f"hf://{name}"

    def _answer(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.limited > 0:
            self.limited -= 1
            return 429, {"RateLimit": '"api";r=0;t=1'}, {"error": "rate limited"}
        if request.path == "/api/whoami-v2":
            name = self.users.get(token)
            return (200, {}, {"name": name}) if name else (401, {}, {"error": "Invalid token"})
        if not (asked := API.fullmatch(request.path) or RESOLVE.fullmatch(request.path)):
            return 404, {}, {"error": "Not found"}
        if new := self.renamed.get(asked["id"]):
            query = "?" + urlencode(request.query) if request.query else ""
            return 307, {"Location": request.path.replace(asked["id"], new, 1) + query}, b""
        repo = f"{asked['kind'] or 'models'}/{asked['id']}"
        denied = self.tokens.get(repo, token) != token
        if repo not in self._revisions or (denied and repo not in self.gated):
            return refusal(404 if token else 401, "RepoNotFound")
        if denied and asked["call"] == "resolve":
            return refusal(403 if token else 401, "GatedRepo")
        revision, _, path = asked["rest"].partition("/")
        if unquote(revision) not in self._revisions[repo]:
            return refusal(404, "RevisionNotFound")
        commit, files = self._revisions[repo][unquote(revision)]
        if asked["call"] == "revision":
            return 200, {}, {"id": asked["id"], "sha": commit}
        if asked["call"] == "tree":
            return self._tree(request, files, unquote(path))
        return self._resolve(request, commit, files, unquote(path))

    def _tree(self, request, files, folder):
        prefix, entries = folder and folder + "/", {}
        for path, data in sorted(files.items()):
            if not path.startswith(prefix):
                continue
            parts = path.removeprefix(prefix).split("/")
            depth = len(parts) if request.query.get("recursive", "").lower() == "true" else 1
            for i in range(1, min(depth + 1, len(parts))):
                name = prefix + "/".join(parts[:i])
                entries[name] = {"type": "directory", "path": name, "size": 0, "oid": "0" * 40}
            if len(parts) <= depth:
                oid, large = oids(data)
                entries[path] = {"type": "file", "path": path, "size": len(data), "oid": oid}
                if is_large(path, data):
                    entries[path]["lfs"] = {"oid": large, "size": len(data), "pointerSize": 130}
        if folder and not entries:
            return refusal(404, "EntryNotFound")
        start, headers = int(request.query.get("cursor", 0)), {}
        if (end := start + self.page_size) < len(entries):
            query = urlencode({**request.query, "cursor": end})
            headers["Link"] = (
                f'<http://{request.headers["Host"]}{request.path}?{query}>; rel="next"'
            )
        return 200, headers, list(entries.values())[start:end]

    def _resolve(self, request, commit, files, path):
        if path not in files:
            return refusal(404, "EntryNotFound")
        data, headers = files[path], {"X-Repo-Commit": commit}
        oid, large = oids(data)
        if not is_large(path, data):
            return file_answer(request, data, oid, headers)
        self._large[large] = data
        headers |= {"X-Linked-Etag": f'"{large}"', "X-Linked-Size": len(data)}
        query = f"name={quote(path, safe='')}&Signature=cdn-secret-{self.signature}"
        return 302, {**headers, "Location": f"{self.cdn.url}/{large}?{query}"}, b""

    def _answer_signed(self, request):
        if "Authorization" in request.headers:
            return 400, {}, "only one kind of authorization is allowed"
        if request.query.get("Signature") != f"cdn-secret-{self.signature}":
            return 403, {}, "<Error><Code>AccessDenied</Code></Error>"
        return file_answer(request, self._large[request.path[1:]], request.path[:20:-1])

    def close(self):
        self.api.close()
        self.cdn.close()
