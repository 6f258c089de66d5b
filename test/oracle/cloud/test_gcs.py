"""gs://, against stand-ins."""

import json
import subprocess

import numpy as np
import pytest
from cloud_rig import ROWS, npy, program, refusal, report, rows_of, write
from servers.issuers import GoogleIssuer
from servers.minio import KEY, SECRET, signed_headers
from servers.stand_in import file_answer

URL = "gs://data/a b/x.npy"
LOGIN = {"type": "authorized_user", "client_id": "1", "client_secret": "client-secret"}
LOGIN["refresh_token"] = "1//secret"


@pytest.fixture
def google(stoker, stand_in, setenv):
    issuer = GoogleIssuer(stoker.folder / "key.pem")

    def store(request):
        if not issuer.accepts(request):
            return 401, {}, "<Error><Code>AuthenticationRequired</Code></Error>"
        assert request.path == "/data/a%20b/x.npy"
        assert request.headers.get_all("Accept-Encoding") == ["gzip"]
        return file_answer(request, npy(), "1")

    issuer.server, issuer.store = stand_in(issuer), stand_in(store)
    issuer.file = lambda **keys: json.dumps({**keys, "token_uri": f"{issuer.server.url}/token"})
    setenv(CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=f"{issuer.store.url}/storage/v1/")
    setenv(HOME=stoker.folder)
    return issuer


def test_a_login(stoker, google):
    assert "run `gcloud auth application-default login`" in refusal(stoker, URL)
    file = stoker.folder / ".config/gcloud/application_default_credentials.json"
    write(file, google.file(**LOGIN, quota_project_id="mine"))
    assert np.array_equal(rows_of(stoker, URL, workers=2), ROWS)
    assert len(google.ends) == 1
    assert google.store.requests[-1].headers["x-goog-user-project"] == "mine"
    write(file, google.file(**LOGIN | {"refresh_token": "old-secret"}))
    assert "400 invalid_grant; run `gcloud" in refusal(stoker, URL)


def test_a_service_account(stoker, google, setenv):
    command = ["openssl", "genrsa", "-out", google.key, "1024"]
    subprocess.run(command, check=True, capture_output=True)
    account = {"type": "service_account", "client_email": "reader@project.example"}
    file = write(
        stoker.folder / "key.json", google.file(**account, private_key=google.key.read_text())
    )
    setenv(GOOGLE_APPLICATION_CREDENTIALS=file)
    assert "as: the service account reader@project.example" in report(stoker, URL)
    write(file, google.file(**account, private_key="secret"))
    assert f"{file}: its private_key is damaged" in refusal(stoker, URL)
    write(file, '{"private_key": secret')
    assert "is not the JSON of a service account's key" in refusal(stoker, URL)
    setenv(GOOGLE_APPLICATION_CREDENTIALS='{"private_key": "secret"}')
    assert "the path of a file, not its JSON" in refusal(stoker, URL)


def test_federation_is_left_to_gcloud(stoker, google, setenv):
    file = write(stoker.folder / "key.json", google.file(type="external_account"))
    setenv(GOOGLE_APPLICATION_CREDENTIALS=file, PATH=stoker.folder / "bin")
    assert "the type external_account needs `gcloud auth" in refusal(stoker, URL)
    program(stoker.folder / "bin/gcloud", "echo printed-secret")
    google.ends["printed-secret"] = float("inf")
    report(stoker, URL)


def test_the_machines_account(stoker, google, setenv):
    setenv(GCE_METADATA_HOST=f"127.0.0.1:{google.server.port}")
    assert "an anonymous user" in refusal(stoker, URL) and not google.server.requests
    setenv(NO_GCE_CHECK=None)
    assert "as: the machine's service account" in report(stoker, URL)


def test_an_hmac_key(stoker, stand_in, setenv):
    store = stand_in(lambda request: file_answer(request, npy(), "1"))
    setenv(CLOUDSDK_API_ENDPOINT_OVERRIDES_STORAGE=store.url, HOME=stoker.folder)
    keys = f"gs_access_key_id = {KEY}\ngs_secret_access_key = {SECRET}\n"
    write(stoker.folder / ".boto", f"[Credentials]\n{keys}[GSUtil]\ndefault_api_version = 2\n")
    assert "as: the HMAC key in " in report(stoker, URL)
    setenv(GS_ACCESS_KEY_ID=KEY, GS_SECRET_ACCESS_KEY=SECRET)
    assert "as: the HMAC key in GS_ACCESS_KEY_ID" in report(stoker, URL)
    for request in store.requests:
        stamp, host = request.headers["x-amz-date"], request.headers["Host"]
        right = signed_headers(request.method, host, request.path, "", b"", "s3", "auto", stamp)
        assert request.headers["Authorization"] == right["authorization"]


def test_an_emulator_is_listed_and_sent_no_credentials(stoker, server, setenv):
    write(stoker.folder / "data/a b/x.npy", npy())
    setenv(STORAGE_EMULATOR_HOST=f"127.0.0.1:{server.port}", GS_ACCESS_KEY_ID="half of a pair")
    assert np.array_equal(rows_of(stoker, "gs://data/*/*.npy"), ROWS)
