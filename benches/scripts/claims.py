"""`URL COUNT` gives the bucket a ledger of so many claims, in the format of the first release."""

import hashlib
import sys

import boto3  # type: ignore[import-untyped]

# As many as one batch upload brings.
PER_SEGMENT = 1000
client = boto3.client(
    "s3",
    endpoint_url=sys.argv[1],
    region_name="us-east-1",
    aws_access_key_id="bench",
    aws_secret_access_key="bench-secret",
)


def claim(number: int) -> str:
    digest = hashlib.sha256(number.to_bytes(8, "big")).hexdigest()
    members = (
        '"at":"2026-01-01T00:00:00Z","who":"token:runner","event":"claim","project":"default",'
        f'"digest":"{digest}","size":86000,"door":"http","verb":"mint",'
        f'"commit":"{number // PER_SEGMENT:040}"}}'
    )
    return f'{{"sum":"{hashlib.sha256(members.encode()).hexdigest()[:8]}",{members}\n'


for segment, start in enumerate(range(0, int(sys.argv[2]), PER_SEGMENT), 1):
    lines = "".join(map(claim, range(start, start + PER_SEGMENT))).encode()
    name = f"{segment:012}-{hashlib.sha256(lines).hexdigest()[:16]}.claims"
    client.put_object(Bucket="bench", Key=f".basemint/ledger/{name}", Body=lines)
