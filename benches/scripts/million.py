"""`URL TOKEN` stores a million blobs of 8 bytes, through the daemon's batch route."""

import hashlib
import sys
import urllib.request
from concurrent.futures import ThreadPoolExecutor

BATCH = 4000
contents = (number.to_bytes(8, "big") for number in range(1_000_000))
blobs = sorted((hashlib.sha256(content).digest(), content) for content in contents)


def upload(start: int) -> None:
    # One raw piece a blob, and the last frame: see proto/src/frames.rs.
    headers = bytes([38, 1]), bytes([8, 0, 8, 0, 8])
    frames = (digest.join(headers) + content for digest, content in blobs[start : start + BATCH])
    credential = {"Authorization": f"Bearer {sys.argv[2]}"}
    request = urllib.request.Request(f"{sys.argv[1]}/v1/upload", b"".join(frames) + bytes([1, 0]), credential)
    urllib.request.urlopen(request).read()


with ThreadPoolExecutor(8) as threads:
    list(threads.map(upload, range(0, len(blobs), BATCH)))
