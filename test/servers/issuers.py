"""Stand-ins for those who hand out credentials, written from AWS's and Google's documents.

AWS's give temporary keys that MinIO has made, so MinIO checks what is signed with them.
"""

import base64
import json
import subprocess
import time
from datetime import UTC, datetime, timedelta

ROLES = "/latest/meta-data/iam/security-credentials/"


class AwsIssuer:
    """An `answer` that is STS, a container's agent and an instance's metadata server at once."""

    def __init__(self, minio):
        self.minio = minio
        self.issued = []
        self.lifetime = 3600
        self.identity = "identity-secret"  # the token of the web identity, and of the agent
        self.needs_session = True
        self.failing = 0  # so many of the next requests get 503

    def keys(self):
        end = datetime.now(UTC) + timedelta(seconds=self.lifetime)
        self.issued.append(self.minio.temporary_keys())
        return {**self.issued[-1], "Expiration": end.isoformat().replace("+00:00", "Z")}

    def _metadata_keys(self):
        keys = self.keys()
        keys["Token"] = keys.pop("SessionToken")
        return 200, {}, keys

    def __call__(self, request):
        if self.failing > 0:
            self.failing -= 1
            return 503, {}, ""
        if request.path.startswith("/latest/"):
            return self._instance(request)
        if request.path == "/agent":
            known = request.headers.get("Authorization") == self.identity
            return self._metadata_keys() if known else (403, {}, "")
        if request.form["Action"] == "AssumeRole":
            # MinIO checks the signature, and answers with keys.
            headers = dict(request.headers)
            return self.minio.send("POST", "/", request.body.encode(), headers)
        if request.form.get("WebIdentityToken") != self.identity:
            fault = f"<Code>InvalidIdentityToken</Code><Message>{request.form}</Message>"
            return 400, {}, f"<ErrorResponse><Error>{fault}</Error></ErrorResponse>"
        keys = "".join(f"<{name}>{text}</{name}>" for name, text in self.keys().items())
        return 200, {}, f"<Response><Result><Credentials>{keys}</Credentials></Result></Response>"

    def _instance(self, request):
        if request.path == "/latest/api/token":
            asked = (
                request.method == "PUT"
                and "X-aws-ec2-metadata-token-ttl-seconds" in request.headers
            )
            return (200, {}, "session-secret") if asked and self.needs_session else (405, {}, "")
        if self.needs_session and request.headers["X-aws-ec2-metadata-token"] != "session-secret":
            return 401, {}, ""
        if request.path == ROLES:
            return 200, {}, "trainer"
        return self._metadata_keys() if request.path == ROLES + "trainer" else (404, {}, "")


class GoogleIssuer:
    """An `answer` that is the token endpoint and the metadata server. `key` is a file in PEM."""

    def __init__(self, key):
        self.key = key
        self.ends = {}  # of the tokens
        self.lifetime = 3600

    def accepts(self, request):
        token = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return time.time() < self.ends.get(token, 0)

    def _is_signed(self, assertion, audience):
        text, _, signature = assertion.rpartition(".")
        head, claims = (json.loads(base64.urlsafe_b64decode(p + "==")) for p in text.split("."))
        command = ["openssl", "dgst", "-sha256", "-sign", self.key]
        right = base64.urlsafe_b64encode(subprocess.check_output(command, input=text.encode()))
        return (
            (head["alg"], claims["aud"]) == ("RS256", audience)
            and signature == right.decode().rstrip("=")
            and claims["iat"] <= time.time() < claims["exp"] <= claims["iat"] + 3600
            and claims["scope"].startswith("https://www.googleapis.com/auth/devstorage")
        )

    def __call__(self, request):
        form = request.form
        if request.path == "/computeMetadata/v1/instance/service-accounts/default/token":
            known = request.headers["Metadata-Flavor"] == "Google"
        elif form["grant_type"] == "urn:ietf:params:oauth:grant-type:jwt-bearer":
            known = self._is_signed(form["assertion"], f"http://{request.headers['Host']}/token")
        else:
            known = (form["client_secret"], form["refresh_token"]) == ("client-secret", "1//secret")
        if not known:
            return 400, {}, {"error": "invalid_grant", "error_description": str(form)}
        token = f"ya29.secret-{len(self.ends)}"
        self.ends[token] = time.time() + self.lifetime
        answer = {"access_token": token, "expires_in": self.lifetime, "token_type": "Bearer"}
        return 200, {"Metadata-Flavor": "Google"}, answer
