"""`URL open` makes a bucket that anyone may use. `URL THREADS` uploads blobs/ to it, under a new prefix."""

import json
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import boto3  # type: ignore[import-untyped]

BUCKET = "bench"
client = boto3.client(
    "s3",
    endpoint_url=sys.argv[1],
    region_name="us-east-1",
    aws_access_key_id="bench",
    aws_secret_access_key="bench-secret",
)
if sys.argv[2] == "open":
    client.create_bucket(Bucket=BUCKET)
    rule = {
        "Effect": "Allow",
        "Principal": "*",
        "Action": ["s3:GetObject", "s3:PutObject"],
        "Resource": f"arn:aws:s3:::{BUCKET}/*",
    }
    client.put_bucket_policy(Bucket=BUCKET, Policy=json.dumps({"Version": "2012-10-17", "Statement": [rule]}))
else:
    prefix = uuid.uuid4()

    def upload(path: Path) -> None:
        client.upload_file(str(path), BUCKET, f"{prefix}/{path.name}")

    with ThreadPoolExecutor(int(sys.argv[2])) as threads:
        list(threads.map(upload, Path("blobs").iterdir()))
