"""`URL` fetches every blob of blobs/ into fetched/, with Climate REF's own client."""

import sys
from pathlib import Path

from climate_ref_core.regression.store import PoochReadStore

store = PoochReadStore(sys.argv[1], Path("cache"))
for blob in Path("blobs").iterdir():
    store.fetch(blob.name, Path("fetched", blob.name))
