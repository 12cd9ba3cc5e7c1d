"""Writes one run's outputs three times: as `first/`, as `again/` by another machine, and as `wrong/`."""

import pathlib
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import zarr
from astropy.io import fits
from solids import Box, by_meshio, exodus, pvtu

wrong = Box(4).rerun(2)
wrong.heat[wrong.point_at(1, 1, 1)] += 50
for ranks, (name, box) in enumerate({"first": Box(4), "again": Box(4).rerun(), "wrong": wrong}.items(), 2):
    (folder := pathlib.Path(name)).mkdir()
    heat = np.sort(box.heat)
    pvtu(folder / "u.pvtu", box, ranks)
    by_meshio(folder / "u.xdmf", box)
    exodus(folder / "u.e", box)
    zarr.open_group(folder / "u.zarr", zarr_format=2).create_array("T", data=heat, chunks=(20 * ranks,))
    fits.writeto(folder / "u.fits", heat)
    pq.write_table(pa.table({"T": heat}), folder / "u.parquet")
    with zipfile.ZipFile(folder / "u.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("t.csv", "\n".join(["T", *map(str, heat)]))
