"""s3://, against MinIO where a real server can show it, and otherwise against stand-ins."""

import io
import re

import numpy as np
import pytest
from cloud_rig import ROWS, config_of, npy, refusal, report, rows_of, write
from PIL import Image
from servers.minio import REGION
from servers.stand_in import file_answer

ODD_NAMES = ["a b", "a+b", "a=b&c", "100%25", "é漢", "a?b#c", "~(x)'!,;@$", "<x>"]


def png(shade):
    Image.new("RGB", (4, 4), (shade, 0, 0)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def fault(code, more=""):
    return f"<Error><Code>{code}</Code>{more}</Error>"


@pytest.mark.parametrize("options", [{}, {"workers": 2}, {"workers": 1, "start": "spawn"}])
def test_signed_reads_give_the_rows(stoker, bucket, options):
    url = bucket.put("deep/x.npy", npy())
    assert np.array_equal(rows_of(stoker, url, **options), ROWS)


def test_odd_keys_are_listed_and_read_like_their_files(stoker, bucket):
    stoker.needs("SPNG")
    for i, name in enumerate(ODD_NAMES):
        write(stoker.folder / "top +=é" / name / f"{name}.png", png(i))
    url = bucket.upload(stoker.folder / "top +=é", "top +=é")
    bucket.put("top +=é/a b/", b"")  # as a web console marks a folder
    bucket.put("top +=é2/other/x.png", png(99))
    local, remote = (
        stoker.lines({"dataset": {"type": "images", "path": path}, "batch_size": 3, "workers": 0})
        for path in ("top +=é", url)
    )
    assert remote == local and len(local) == 3


def test_a_wrong_region_is_followed(stoker, bucket, setenv):
    url = bucket.put("x.npy", npy())
    setenv(AWS_REGION="ap-south-1")
    assert f"region: {REGION}" in report(stoker, url)
    assert f"region: {REGION}" in report(stoker, bucket.url)
    assert np.array_equal(rows_of(stoker, url, workers=1), ROWS)


def test_a_public_bucket_needs_no_credentials(stoker, bucket, setenv):
    url = bucket.put("x.npy", npy())
    setenv(AWS_ACCESS_KEY_ID=None, AWS_SECRET_ACCESS_KEY=None)
    assert "no credentials were found, so set AWS_PROFILE" in refusal(stoker, url)
    bucket.make_public()
    assert "as: an anonymous user" in report(stoker, bucket.url)
    setenv(AWS_ACCESS_KEY_ID="other", AWS_SECRET_ACCESS_KEY="secret", AWS_NO_SIGN_REQUEST="YES")
    assert "as: an anonymous user" in report(stoker, url)


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, "secret key does not belong to the access key"),
        ({"AWS_ACCESS_KEY_ID": "unknown"}, "does not know that key"),
        ({"AWS_SECRET_ACCESS_KEY": None}, "an access key but no secret key"),
        ({"AWS_SESSION_TOKEN": "a\nsecret"}, "line break"),
        ({"AWS_REGION": "EU (Ireland)"}, "not the name of a region"),
        ({"AWS_ENDPOINT_URL": "localhost:9000"}, "AWS_ENDPOINT_URL must have the form https://"),
        ({"AWS_PROFILE": "absent"}, "has no [profile absent]"),
    ],
)
def test_a_wrong_setting_is_named(stoker, bucket, setenv, variables, message):
    url = bucket.put("x.npy", npy())
    setenv(**variables)
    assert message in refusal(stoker, url)
    complaint = stoker.error(config_of(url))
    assert message in complaint and url in complaint


def test_what_is_absent_is_named(stoker, bucket):
    assert "no such file" in refusal(stoker, f"{bucket.url}/x.npy")
    for url in ("s3://no-such-bucket", "s3://no-such-bucket/x.npy"):
        assert "has no such bucket" in refusal(stoker, url)
    assert "has no such bucket" in stoker.error(config_of("s3://no-such-bucket/*.npy"))
    assert "expected s3://BUCKET/KEY" in refusal(stoker, "s3://my bucket/x")


def test_faults_before_a_real_server_change_nothing(stoker, bucket):
    for i, part in enumerate(np.split(ROWS, 5)):
        bucket.put(f"parts/{i}.npy", npy(part))
    bucket.proxy.set(faults="reset,short,429,500,503", fault_share=0.3, fault_next=2, seed=3)
    assert np.array_equal(rows_of(stoker, f"{bucket.url}/parts/*.npy", workers=2), ROWS)
    assert bucket.proxy.counters()["faults"] >= 2


def test_a_reader_who_pays_signs_that(stoker, bucket, stand_in, setenv):
    url = bucket.put("x.npy", npy())
    setenv(AWS_REQUEST_PAYER="requester")
    report(stoker, url)  # MinIO accepts the signature

    def answer(request):
        pays = request.headers["x-amz-request-payer"] == "requester"
        if pays and "x-amz-request-payer" in request.headers["Authorization"]:
            return file_answer(request, npy(), "1")
        return 403, {}, fault("AccessDenied")

    setenv(AWS_ENDPOINT_URL=stand_in(answer).url)
    report(stoker, url)
    setenv(AWS_REQUEST_PAYER=None)
    assert "AWS_REQUEST_PAYER=requester" in refusal(stoker, url)


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((301, {}, fault("PermanentRedirect")), "set AWS_REGION to its region"),
        ((301, {"x-amz-bucket-region": "eu-west-3"}, ""), "the bucket lies in eu-west-3"),
        ((403, {}, fault("RequestTimeTooSkewed")), "clock"),
        ((403, {}, fault("InvalidObjectState")), "restore it first"),
        ((200, {}, "<html><p>Log in</html>"), "not its web page"),
        ((200, {}, "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"), "V2"),
    ],
)
def test_a_stores_odd_answers_are_explained(stoker, stand_in, setenv, answer, message):
    setenv(AWS_ENDPOINT_URL=stand_in(lambda _: answer).url)
    assert message in refusal(stoker, "s3://data/")


def test_a_reader_who_is_allowed_one_folder_alone(stoker, stand_in, setenv):
    page = (
        "<ListBucketResult><Contents><Key>mine/x</Key><Size>1</Size></Contents></ListBucketResult>"
    )

    def answer(request):
        if request.query.get("prefix") == "mine/":
            return 200, {}, page
        return file_answer(request, b"x", "1") if "/mine/" in request.path else (403, {}, "")

    setenv(AWS_ENDPOINT_URL=stand_in(answer).url)
    assert "a folder with 1 file," in report(stoker, "s3://data/mine")
    assert "refuses" in refusal(stoker, "s3://data/theirs")


def test_a_signature_follows_no_redirect(stoker, stand_in, setenv):
    other = stand_in(lambda request: file_answer(request, npy(), "1"), "127.0.0.2")
    first = stand_in(lambda request: (307, {"Location": other.url + request.path}, ""))
    setenv(AWS_ENDPOINT_URL=first.url, AWS_ACCESS_KEY_ID="k", AWS_SECRET_ACCESS_KEY="secret")
    setenv(AWS_SESSION_TOKEN="token-secret")
    report(stoker, "s3://data/x.npy")
    assert "token-secret" in str(first.requests[0].headers)
    assert not any(re.search("secret|Signature", str(r.headers)) for r in other.requests)


def test_a_listing_that_breaks_off_is_asked_for_again(stoker, stand_in, setenv):
    entry = '<Contents><Key>x.npy</Key><Size>16128</Size><ETag>"1"</ETag></Contents>'
    whole = f'<?xml version="1.0"?><ListBucketResult>{entry}</ListBucketResult>'
    pages = [whole, whole[:60], whole.removesuffix("</ListBucketResult>"), fault("InternalError")]

    def answer(request):
        if "list-type" not in request.query:
            return file_answer(request, npy(), "1")
        return 200, {}, pages.pop() if pages[1:] else whole

    setenv(AWS_ENDPOINT_URL=stand_in(answer).url)
    assert "a folder with 1 file," in report(stoker, "s3://data")


def test_the_doctor_times_a_store(stoker, server):
    write(stoker.folder / "data/many/deep/large", bytes(17 << 20))
    for i in range(40):
        write(stoker.folder / f"data/many/small-{i}", bytes(1000))
    server.set(delay_ms=20)
    said = report(stoker, "s3://data/many/*")
    assert f"endpoint: {server.url}/data\n" in said and "a folder with 41 files" in said
    assert float(re.search(r"a small read: ([\d.]+) ms", said)[1]) >= 20
    assert "one read at a time: " in said and re.search(r"32 reads at a time: [\d.]+ MB/s", said)
    said = report(stoker, f"{server.url}/data/many/small-{{0..39}}?signature=secret")
    assert "a file of 1000 bytes" in said and "too little to time" in said


@pytest.mark.parametrize("folders", [1, 3, 400])
def test_a_long_listing_gives_each_key_once(stoker, server, folders):
    """Large subfolders are listed side by side, and small ones are not asked for one by one."""
    tokens = write(stoker.folder / "tokens", npy(np.arange(2, dtype=np.uint16)))
    for i in range(1200):
        (folder := stoker.folder / f"data/all/{i % folders}").mkdir(parents=True, exist_ok=True)
        (folder / f"{i}.{'npy' if i % 100 == 0 else 'other'}").hardlink_to(tokens)
    assert len(rows_of(stoker, "s3://data/**/*.npy")) == 12 * 2
    listed = [entry.target for entry in server.log() if "list-type" in entry.target]
    assert len(listed) <= 10
    assert any(target.endswith("prefix=all%2F2%2F") for target in listed) == (folders == 3)
