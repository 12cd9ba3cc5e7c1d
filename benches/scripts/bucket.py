"""Works on the bucket `bench` at URL.

`URL open` makes it, for anyone to use. `URL upload THREADS` uploads blobs/ to it, under a new prefix.
`URL claims COUNT` gives it a ledger of so many claims, in the format of the first release.
"""

import hashlib
import json
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3  # type: ignore[import-untyped]

BUCKET = "bench"
# As many as one batch upload brings.
PER_SEGMENT = 1000
client = boto3.client(
    "s3",
    endpoint_url=sys.argv[1],
    region_name="us-east-1",
    aws_access_key_id="bench",
    aws_secret_access_key="bench-secret",
)


def open_to_anyone() -> None:
    client.create_bucket(Bucket=BUCKET)
    rule = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:GetObject", "s3:PutObject"],
        "Resource": f"arn:aws:s3:::{BUCKET}/*",
    }
    client.put_bucket_policy(Bucket=BUCKET, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]}))


def upload_all(count: int) -> None:
    prefix = uuid.uuid4()

    def upload(path: Path) -> None:
        client.upload_file(str(path), BUCKET, f"{prefix}/{path.name}")

    with ThreadPoolExecutor(count) as threads:
        list(threads.map(upload, Path("blobs").iterdir()))


def claim(number: int) -> str:
    digest = hashlib.sha256(number.to_bytes(8, "big")).hexdigest()
    members = (
        '"at":"2026-01-01T00:00:00Z","who":"token:runner","event":"claim","project":"default",'
        f'"digest":"{digest}","size":86000,"door":"http","verb":"mint",'
        f'"commit":"{number // PER_SEGMENT:040}"}}'
    )
    return f'{{"sum":"{hashlib.sha256(members.encode()).hexdigest()[:8]}",{members}\n'


def write_ledger(claims: int) -> None:
    for segment, start in enumerate(range(0, claims, PER_SEGMENT), 1):
        lines = "".join(map(claim, range(start, start + PER_SEGMENT))).encode()
        name = f"{segment:012}-{hashlib.sha256(lines).hexdigest()[:16]}.claims"
        client.put_object(Bucket=BUCKET, Key=f".basemint/ledger/{name}", Body=lines)


if sys.argv[2] == "open":
    open_to_anyone()
else:
    {"upload": upload_all, "claims": write_ledger}[sys.argv[2]](int(sys.argv[3]))
