"""boto3 against the S3 front door. Usage: s3.py CHECK. The endpoint and the key come from the environment."""

import hashlib
import http.client
import os
import random
import sys
import time
import urllib.parse
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

import boto3
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import ClientError

ENDPOINT = os.environ["AWS_ENDPOINT_URL"]
KEY_ID, SECRET = os.environ["AWS_ACCESS_KEY_ID"], os.environ["AWS_SECRET_ACCESS_KEY"]
BUCKET = "heat"
MIB = 1 << 20


def client(key_id: str = KEY_ID, secret: str = SECRET, region: str = "auto", version: str = "s3v4") -> Any:
    config = Config(signature_version=version, s3={"addressing_style": "path"}, retries={"max_attempts": 0})
    keys = {"aws_access_key_id": key_id, "aws_secret_access_key": secret}
    return boto3.client("s3", endpoint_url=ENDPOINT, region_name=region, config=config, **keys)


s3 = client()


def sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def at(content: bytes) -> dict[str, str]:
    return {"Bucket": BUCKET, "Key": sha256(content)}


def refused(status: int, code: str, call: Callable[..., Any], **arguments: Any) -> None:
    try:
        call(**arguments)
    except ClientError as error:
        found = error.response["ResponseMetadata"]["HTTPStatusCode"], error.response["Error"]["Code"]
        assert found == (status, code), error
    else:
        raise AssertionError(f"{code} was expected")


def absent(content: bytes) -> None:
    refused(404, "404", s3.head_object, **at(content))


def round_trips() -> None:
    """Climate REF's calls, and boto3's ranged download."""
    modes = set()
    s3.meta.events.register(
        "before-send.s3.UploadPart", lambda request, **_: modes.add(request.headers["X-Amz-Content-SHA256"])
    )
    refused(404, "404", s3.head_object, Bucket=BUCKET, Key=".ref-preflight-probe")
    for size in (0, 8 * MIB - 1, 8 * MIB, 100 * MIB):
        content = random.Random(size).randbytes(size)
        key = sha256(content)
        Path("up").write_bytes(content)
        absent(content)
        s3.upload_file("up", BUCKET, key)
        assert s3.head_object(Bucket=BUCKET, Key=key)["ContentLength"] == size
        s3.download_file(BUCKET, key, "down")
        assert Path("down").read_bytes() == content
        for url in (f"{ENDPOINT}/{key}", f"{ENDPOINT}/{BUCKET}/{key}"):
            assert urllib.request.urlopen(url).read() == content
    assert (modes == {b"STREAMING-UNSIGNED-PAYLOAD-TRAILER"}) == ENDPOINT.startswith("https"), modes


def send(content: bytes, mode: str, secret: str = SECRET, **unsigned: str) -> tuple[int, str]:
    """A PUT in the modes that boto3 does not choose. botocore signs the request, and this the chunks."""
    headers = {"X-Amz-Content-SHA256": mode}
    trailer = "x-amz-checksum-crc32:y/Q5Jg==" if mode.endswith("TRAILER") else ""
    if trailer:
        headers["X-Amz-Trailer"] = "x-amz-checksum-crc32"
    request = AWSRequest("PUT", f"{ENDPOINT}/{BUCKET}/{sha256(content)}", headers)
    signer = SigV4Auth(Credentials(KEY_ID, secret), "s3", "eu-north-9")
    signer.add_auth(request)
    previous = request.headers["Authorization"][-64:]

    def sign(kind: str, covered: str) -> str:
        nonlocal previous
        lines = [f"AWS4-HMAC-SHA256-{kind}", request.context["timestamp"], signer.credential_scope(request)]
        previous = signer.signature("\n".join([*lines, previous, covered]), request)
        return previous

    body = content
    if mode.startswith("STREAMING"):
        signed, text = "HMAC" in mode, ""
        for chunk in (content[:5], content[5:], b""):
            mark = ";chunk-signature=" + sign("PAYLOAD", f"{sha256(b'')}\n{sha256(chunk)}") if signed else ""
            text += f"{len(chunk):x}{mark}\r\n" + (f"{chunk.decode()}\r\n" if chunk else "")
        text += trailer and f"{trailer}\r\n"
        if signed and trailer:
            text += "x-amz-trailer-signature:" + sign("TRAILER", sha256(f"{trailer}\n".encode())) + "\r\n"
        body = f"{text}\r\n".encode()
    connection = http.client.HTTPConnection(urllib.parse.urlsplit(ENDPOINT).netloc)
    connection.request("PUT", request.url, body, {**dict(request.headers.items()), **unsigned})
    response = connection.getresponse()
    return response.status, response.read().decode()


def payload_modes() -> None:
    content = b"123456789"
    signed = "STREAMING-AWS4-HMAC-SHA256-PAYLOAD"
    trailers = ["STREAMING-UNSIGNED-PAYLOAD-TRAILER", f"{signed}-TRAILER"]
    modes = [sha256(content), "UNSIGNED-PAYLOAD", signed, *trailers]
    for mode in modes:
        status, text = send(content, mode, secret="wrong")
        assert status == 403 and "SignatureDoesNotMatch" in text, (mode, text)
        status, text = send(content, mode, **{"x-amz-meta-added": "later"})
        assert status == 403 and "x-amz-meta-added" in text, (mode, text)
    absent(content)
    for mode in trailers:
        status, text = send(b"another checksum", mode)
        assert status == 400 and "BadDigest" in text, (mode, text)
    assert "XAmzContentSHA256Mismatch" in send(b"another checksum", sha256(content))[1]
    absent(b"another checksum")
    for mode in modes:
        assert send(content, mode) == (200, ""), mode
    assert s3.get_object(**at(content))["Body"].read() == content

    for algorithm in ("CRC32", "SHA1", "SHA256"):
        assert s3.put_object(**at(content), Body=content, ChecksumAlgorithm=algorithm)[f"Checksum{algorithm}"]
    link = s3.generate_presigned_url("put_object", at(b"linked"))
    urllib.request.urlopen(urllib.request.Request(link, b"linked", method="PUT"))
    assert urllib.request.urlopen(s3.generate_presigned_url("get_object", at(b"linked"))).read() == b"linked"


def refusals() -> None:
    right, lacking = at(b"right"), at(b"lacking")
    refused(400, "XAmzContentSHA256Mismatch", s3.put_object, **right, Body=b"wrong")
    refused(400, "BadDigest", s3.put_object, **right, Body=b"right", ContentMD5="1B2M2Y8AsgTpgAmY7PhCfg==")
    refused(403, "InvalidAccessKeyId", client(key_id="bms_..").put_object, **right, Body=b"right")
    refused(400, "InvalidRequest", client(version="s3").put_object, **right, Body=b"right")
    refused(403, "AccessDenied", s3.put_object, **{**right, "Bucket": "ocean"}, Body=b"right")
    refused(403, "403", s3.head_object, **{**right, "Bucket": "ocean"})
    refused(501, "NotImplemented", s3.put_object, **right, Body=b"right", ServerSideEncryption="AES256")
    refused(507, "InsufficientStorage", s3.put_object, **at(bytes(2 * MIB)), Body=bytes(2 * MIB))
    absent(b"right")
    for key in ("notes.txt", "a b/é+&=.nc", right["Key"].upper(), f"ab/{right['Key']}"):
        refused(400, "InvalidArgument", s3.put_object, Bucket=BUCKET, Key=key, Body=b"right")
        refused(404, "NoSuchKey", s3.get_object, Bucket=BUCKET, Key=key)

    etag = s3.put_object(**right, Body=b"right", IfNoneMatch="*")["ETag"]
    refused(412, "PreconditionFailed", s3.put_object, **right, Body=b"right", IfNoneMatch="*")
    assert s3.get_object(**right, Range="bytes=1-2", IfMatch=etag)["Body"].read() == b"ig"
    refused(412, "PreconditionFailed", s3.get_object, **right, IfMatch='"other"')
    refused(416, "InvalidRange", s3.get_object, **right, Range="bytes=5-")
    refused(404, "NoSuchKey", s3.get_object, **lacking)
    refused(405, "MethodNotAllowed", s3.delete_object, **right)
    refused(405, "MethodNotAllowed", s3.delete_objects, Bucket=BUCKET, Delete={"Objects": [{"Key": "a"}]})
    refused(501, "NotImplemented", s3.copy_object, **lacking, CopySource=right)
    refused(501, "NotImplemented", s3.get_object_tagging, **right)


def begin(content: bytes, *pieces: bytes) -> tuple[dict[str, str], list[dict[str, Any]]]:
    upload = {**at(content), "UploadId": s3.create_multipart_upload(**at(content))["UploadId"]}
    parts = [
        {"PartNumber": number, "ETag": s3.upload_part(**upload, PartNumber=number, Body=piece)["ETag"]}
        for number, piece in reversed(list(enumerate(pieces, 1)))
    ]
    return upload, parts[::-1]


def complete(upload: dict[str, str], parts: list[dict[str, Any]]) -> None:
    s3.complete_multipart_upload(**upload, MultipartUpload={"Parts": parts})


def multipart() -> None:
    upload, parts = begin(b"abef", b"xx", b"cd", b"ef")
    pages = s3.get_paginator("list_parts").paginate(**upload, PaginationConfig={"PageSize": 2})
    assert list(pages.search("Parts[].ETag")) == [part["ETag"] for part in parts]
    refused(400, "InvalidPartOrder", complete, upload=upload, parts=parts[::-1])
    refused(400, "MalformedXML", complete, upload=upload, parts=[])
    refused(400, "InvalidArgument", s3.upload_part, **upload, PartNumber=10_001, Body=b"")
    refused(404, "NoSuchUpload", s3.upload_part, **{**upload, **at(b"other")}, PartNumber=1, Body=b"")
    again = {"PartNumber": 1, "ETag": s3.upload_part(**upload, PartNumber=1, Body=b"ab")["ETag"]}
    refused(400, "InvalidPart", complete, upload=upload, parts=parts)
    absent(b"abef")
    for _ in range(2):
        complete(upload, [again, parts[2]])
    assert s3.get_object(**at(b"abef"))["Body"].read() == b"abef"

    upload, parts = begin(b"right", b"wro", b"ng")
    refused(400, "BadDigest", complete, upload=upload, parts=parts)
    absent(b"right")
    s3.abort_multipart_upload(**begin(b"aborted", b"abo")[0])
    assert "Uploads" not in s3.list_multipart_uploads(Bucket=BUCKET)


def large_parts() -> None:
    """The arguments are another key of the project, whose quota is 40 MiB."""
    other = client(*(argument.split("=", 1)[1] for argument in sys.argv[2:]))
    content = random.Random(1).randbytes(17 * MIB)
    upload, parts = begin(content, content[: 9 * MIB], b"", content[9 * MIB :])
    assert [part["Size"] for part in s3.list_parts(**upload)["Parts"]] == [9 * MIB, 0, 8 * MIB]
    assert s3.list_multipart_uploads(Bucket=BUCKET)["Uploads"][0]["UploadId"] == upload["UploadId"]
    assert other.list_parts(**upload)["Parts"] == s3.list_parts(**upload)["Parts"]
    refused(404, "NoSuchUpload", s3.list_parts, **{**upload, "UploadId": "../" + upload["UploadId"]})
    refused(507, "InsufficientStorage", s3.upload_part, **upload, PartNumber=4, Body=bytes(24 * MIB))
    absent(content)
    complete(upload, parts)
    Path("up").write_bytes(content[::-1])
    s3.upload_file("up", BUCKET, sha256(content[::-1]))
    for stored in (content, content[::-1]):
        assert s3.get_object(**at(stored))["Body"].read() == stored


def abandoned() -> None:
    upload, parts = begin(b"abandoned", b"abandoned")
    assert s3.list_multipart_uploads(Bucket=BUCKET)["Uploads"][0]["UploadId"] == upload["UploadId"]
    staging = Path("../daemon/staging")
    assert any(path.is_file() for path in staging.rglob("*"))
    deadline = time.time() + 60
    while any(path.is_file() for path in staging.rglob("*")):
        assert time.time() < deadline, "the upload did not expire"
        time.sleep(0.1)
    refused(404, "NoSuchUpload", complete, upload=upload, parts=parts)


def listing() -> None:
    """The project holds the numbers below 1,100, and another project one blob more."""
    keys = sorted(sha256(str(number).encode()) for number in range(1100))
    for version, start in (("list_objects", "Marker"), ("list_objects_v2", "StartAfter")):

        def listed(version: str = version, **options: Any) -> list[str]:
            pages = s3.get_paginator(version).paginate(Bucket=BUCKET, **options)
            return [item["Key"] for page in pages for item in page.get("Contents", [])]

        assert listed(Delimiter="/") == keys
        for prefix in ("0", "a", "f", keys[7], keys[7][:40], "z", "a b/é", "ab/"):
            wanted = [key for key in keys if key.startswith(prefix)]
            assert listed(Prefix=prefix, PaginationConfig={"PageSize": 30}) == wanted, prefix
        for after in ("!", "7", "7~", keys[500], keys[-1], "z"):
            assert listed(**{start: after}) == [key for key in keys if key > after], after
    assert [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]] == [BUCKET]


def head() -> None:
    try:
        print(s3.head_object(**at(sys.argv[2].encode()))["ResponseMetadata"]["HTTPStatusCode"])
    except ClientError as error:
        print(error.response["Error"]["Code"])


def put() -> None:
    s3.put_object(**at(sys.argv[2].encode()), Body=sys.argv[2].encode())


if __name__ == "__main__":
    globals()[sys.argv[1]]()
