"""Each of AWS's sources of credentials. MinIO judges whatever is signed with them."""

import json
import time
from contextlib import suppress

import pytest
from cloud_rig import config_of, npy, program, refusal, report, write
from servers.issuers import AwsIssuer
from servers.minio import KEY, REGION, SECRET
from servers.stand_in import file_answer

KEYS = f"aws_access_key_id = {KEY}\naws_secret_access_key = {SECRET}\n"
ROLE = "arn:aws:iam::123456789012:role/reader"


@pytest.fixture
def url(stoker, bucket, setenv):
    setenv(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None, HOME=stoker.folder)
    return bucket.put("x.npy", npy())


@pytest.fixture
def issuer(minio, stand_in, setenv):
    answer = AwsIssuer(minio)
    answer.server = stand_in(answer)
    setenv(AWS_ENDPOINT_URL_STS=answer.server.url)
    return answer


@pytest.fixture
def container(issuer, setenv):
    setenv(AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{issuer.server.url}/agent")
    setenv(AWS_CONTAINER_AUTHORIZATION_TOKEN=issuer.identity)
    return issuer


def configure(stoker, config="", credentials=""):
    write(stoker.folder / ".aws/config", config)
    write(stoker.folder / ".aws/credentials", credentials)


def test_a_profile_gives_keys_region_and_endpoint(stoker, url, bucket, setenv):
    config = f"[default]\nregion = us-west-1\n[profile work]\nregion={REGION}\nservices = lab\n"
    config += f"[services lab]\ns3 =\n  endpoint_url = {bucket.proxy.url}/\n"
    configure(stoker, config, f"[default]\naws_access_key_id = other\n[work]\n{KEYS}")
    setenv(AWS_PROFILE="work", AWS_REGION=None, AWS_ENDPOINT_URL=None)
    setenv(https_proxy=bucket.proxy.url)  # so that even a misread file leads to no other host
    assert "as: the profile work" in report(stoker, url)
    assert {entry.status for entry in bucket.proxy.log()} <= {200, 206}


def test_the_environment_comes_before_the_files(stoker, url, setenv):
    configure(stoker, credentials="[default]\naws_access_key_id=a\naws_secret_access_key=b\n")
    setenv(AWS_ACCESS_KEY_ID=f"{KEY}\r", AWS_SECRET_ACCESS_KEY=f" {SECRET}\n")
    assert "as: the key in AWS_ACCESS_KEY_ID" in report(stoker, url)


@pytest.mark.parametrize(
    "text",
    [
        f"\ufeff[default]\n{KEYS}".replace("\n", "\r\n"),
        f"# mine\n  [ default ] ; the usual\n\n\t{KEYS}".replace("\naws", "\n\taws"),
        f'[default]\nAWS_ACCESS_KEY_ID: "{KEY}"\naws_secret_access_key={SECRET}  # new',
        f"[default]\naws_session_token =\n{KEYS}s3 =\n  aws_access_key_id = other\n",
    ],
)
def test_files_are_read_as_people_type_them(stoker, url, text):
    configure(stoker, credentials=text)
    report(stoker, url)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (KEYS, "config: line 1: a line such as [default] must come first"),
        (f"[default]\n\n{SECRET}\n", "config: line 3: expected NAME = VALUE"),
        (f"[default]\nexport AWS_SECRET_ACCESS_KEY={SECRET}\n", "line 2: expected NAME = VALUE"),
        ("[default]".encode("utf-16"), "save it as UTF-8"),
        (f"[default]\nrole_arn={ROLE}\n", "role_arn needs a source_profile"),
        (f"[default]\nrole_arn={ROLE}\nsource_profile=default\n", "leads in a circle"),
        (f"[default]\nrole_arn={ROLE}\nmfa_serial=1\n", "mfa_serial needs someone to type"),
        ("[default]\ncredential_process = echo secret >&2; exit 3\n", "ended with status 3"),
        ("[default]\ncredential_process = echo secret\n", "its answer is not JSON"),
    ],
)
def test_a_wrong_file_is_explained_and_not_quoted(stoker, url, config, message):
    configure(stoker, config)
    assert message in refusal(stoker, url)


def test_a_role_is_assumed_with_another_profiles_keys(stoker, url, issuer, setenv):
    config = f"[profile reader]\nrole_arn = {ROLE}\nsource_profile = me\nduration_seconds = 900\n"
    configure(stoker, config, f"[me]\n{KEYS}")
    setenv(AWS_PROFILE="reader")
    assert f"as: the role {ROLE}" in (said := report(stoker, url))
    assert "to be renewed within 15 min" in said
    assert [request.form["RoleArn"] for request in issuer.server.requests] == [ROLE]
    configure(stoker, config, f"[me]\n{KEYS}".replace(SECRET, "wrong"))
    assert f"cannot assume the role {ROLE}" in refusal(stoker, url)


def test_a_web_identity(stoker, url, issuer, setenv):
    token = write(stoker.folder / "token", f"{issuer.identity}\n")
    setenv(AWS_WEB_IDENTITY_TOKEN_FILE=token, AWS_ROLE_ARN=ROLE)
    assert f"as: the role {ROLE}" in report(stoker, url)
    token.write_text("stale-secret")
    assert "400 InvalidIdentityToken" in refusal(stoker, url)
    token.unlink()
    assert f"there is no file {token}" in refusal(stoker, url)


def test_a_program_and_single_sign_on(stoker, url, issuer, setenv):
    keys = write(stoker.folder / "keys", json.dumps({"Version": 1, **issuer.keys()}))
    configure(stoker, f'[default]\ncredential_process = "/bin/cat" "{keys}"\n')
    assert "as: the profile default" in report(stoker, url)

    configure(stoker, "[default]\nsso_session = s\nsso_account_id = 1\nsso_role_name = r\n")
    setenv(PATH=stoker.folder / "bin")
    assert "single sign-on needs `aws configure export-credentials`" in refusal(stoker, url)
    asked = "configure export-credentials --profile default --format process"
    program(stoker.folder / "bin/aws", f'[ "$*" = "{asked}" ] && /bin/cat {keys}')
    report(stoker, url)


def test_a_containers_role(stoker, url, container, setenv):
    container.failing = 1
    assert "as: the container's role" in report(stoker, url)
    setenv(AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=write(stoker.folder / "token", "old-secret"))
    assert "the container's role: 127.0.0.1" in refusal(stoker, url)


@pytest.mark.parametrize("needs_session", [True, False])
def test_an_instances_role(stoker, url, issuer, setenv, needs_session):
    issuer.needs_session = needs_session
    setenv(AWS_EC2_METADATA_SERVICE_ENDPOINT=issuer.server.url)
    assert "an anonymous user" in refusal(stoker, url) and not issuer.server.requests
    setenv(AWS_EC2_METADATA_DISABLED=None)
    assert "as: the instance's role trainer" in report(stoker, url)


def test_workers_inherit_credentials_and_no_file_keeps_them(stoker, url, container):
    state, trace = stoker.folder / "state", stoker.folder / "trace.json"
    stoker.lines(config_of(url, workers=2, trace=trace), "--save-state", state)
    assert len(container.issued) == 1
    kept = [file.read_bytes() for file in stoker.folder.rglob("*") if file.is_file()]
    assert state.exists() and trace.exists() and len(kept) > 3
    for secret in (container.identity, *container.issued[0].values()):
        assert not any(secret.encode() in content for content in kept)


def job_of_many_files(stoker):
    write(stoker.folder / "rows.csv", "x\n" + "".join(f"{i}\n" for i in range(40)))
    dataset = {
        "type": "table",
        "path": "rows.csv",
        "root": "s3://data",
        "fields": {"x": {"as": "bytes"}},
    }
    return {"dataset": dataset, "batch_size": 10, "workers": 2}


LISTING = "<ListBucketResult><Contents><Key>0</Key><Size>1</Size></Contents></ListBucketResult>"


def test_workers_renew_unasked_and_once_for_all_requests(stoker, url, container, stand_in, setenv):
    def store(request):
        """It never refuses a token, but is down until it sees one that no worker began with."""
        if "list-type" in request.query:
            return 200, {}, LISTING
        is_new = request.headers["x-amz-security-token"] in str(container.issued[3:])
        return file_answer(request, b"x", "1") if is_new else (503, {}, "")

    container.lifetime = 1
    setenv(AWS_ENDPOINT_URL=stand_in(store).url)
    start = time.monotonic()
    assert len(stoker.lines(job_of_many_files(stoker))) == 4
    assert 3 < len(container.issued) <= 3 * (time.monotonic() - start + 1)


def test_keys_that_are_replaced_in_their_file_are_taken_up(stoker, url, stand_in, setenv):
    def store(request):
        if "list-type" in request.query:
            return 200, {}, LISTING
        if "Credential=new/" in request.headers["Authorization"]:
            return file_answer(request, b"x", "1")
        with suppress(FileNotFoundError):
            new.rename(stoker.folder / ".aws/credentials")
        return 400, {}, "<Error><Code>ExpiredToken</Code></Error>"

    configure(stoker, credentials=f"[default]\n{KEYS}")
    new = write(stoker.folder / "new", f"[default]\n{KEYS}".replace(KEY, "new"))
    setenv(AWS_ENDPOINT_URL=stand_in(store).url)
    assert len(stoker.lines(job_of_many_files(stoker))) == 4
