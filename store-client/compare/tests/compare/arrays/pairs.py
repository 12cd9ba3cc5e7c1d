"""Writes a baseline of each format, and files that differ from it in one way each."""

import gzip
import pathlib

import h5py
import hdf5plugin
import netCDF4
import numpy as np

GRID = np.arange(120, dtype="f4").reshape(4, 6, 5)
FIELDS = {"tas": 250 + GRID / 4, "pr": (1 + GRID) * np.float32(2e-13)}


def netcdf(name, form="NETCDF4", fields=(), fill=-999.0, axes=("time", "lat", "lon"), edit=None, **options):
    with netCDF4.Dataset(name, "w", format=form) as file:
        file.setncatts({"title": "a run", "history": "made on Monday", "date_created": "2020-01-06"})
        fields = FIELDS | dict(fields)
        for axis, length in zip(axes, (None, *fields["tas"].shape[1:]), strict=True):
            file.createDimension(axis, length)
        for key, values in fields.items():
            variable = file.createVariable(key, values.dtype, axes, fill_value=fill, **options)
            variable.set_auto_maskandscale(False)
            variable[:] = values
        file["tas"].units = "K"
        if edit:
            edit(file)


def changed(key, value):
    values = FIELDS[key].copy()
    values[2, 3, 1] = value
    return {key: values}


netcdf("base.nc")
for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC"):
    netcdf(f"same {form}.nc", form)
for compression in ("zlib", "zstd", "szip"):
    netcdf(f"same {compression}.nc", compression=compression, chunksizes=(3, 4, 2), fletcher32=True)
netcdf(
    "same provenance.nc",
    edit=lambda file: file.setncatts({"history": "made on Friday", "date_created": "today"}),
)
netcdf("same but noise.nc", fields={key: np.nextafter(values, np.inf) for key, values in FIELDS.items()})
with h5py.File("same plain.h5", "w") as file:
    file.attrs["title"] = "a run"
    file.create_dataset("tas", data=FIELDS["tas"].astype(">f4"), compression="lzf").attrs["units"] = "K"
    file.create_dataset("pr", data=FIELDS["pr"], **hdf5plugin.Zstd())
for name in ("same NETCDF3_CLASSIC.nc", "same zlib.nc"):
    pathlib.Path(name + ".gz").write_bytes(gzip.compress(pathlib.Path(name).read_bytes()))

netcdf("doubled.nc", fields={"pr": 2 * FIELDS["pr"]})
netcdf("nan.nc", fields=changed("tas", np.nan))
netcdf("fill.nc", fields=changed("tas", -999))
netcdf("other fill.nc", "NETCDF3_CLASSIC", changed("tas", 1e20), fill=1e20)
netcdf("one percent.nc", fields={"pr": np.nextafter(FIELDS["pr"], 1)} | changed("tas", 272.1))
netcdf("flipped.nc", fields={"tas": FIELDS["tas"][:, ::-1]})
netcdf("celsius.nc", edit=lambda file: file["tas"].setncattr("units", "degC"))
netcdf("retitled.nc", edit=lambda file: file.setncattr("title", "another run"))
netcdf("longer.nc", edit=lambda file: file["tas"].__setitem__(4, 1))
netcdf("extra.nc", fields={"psl": GRID})
netcdf("renamed.nc", axes=("time", "y", "lon"))
netcdf("double.nc", fields={"tas": FIELDS["tas"].astype("f8")})
for name, scale in (("packed.nc", 0.25), ("packed finer.nc", 0.125), ("packed wrongly.nc", 0.5)):
    counts = (GRID * max(0.25 / scale, 1)).astype("i2")
    packing = {"scale_factor": scale, "add_offset": 250.0}
    netcdf(name, fields={"tas": counts}, edit=lambda file, packing=packing: file["tas"].setncatts(packing))
for name, place in (("e acute.nc", b"caf\xe9"), ("e grave.nc", b"caf\xe8")):
    netcdf(name, "NETCDF3_CLASSIC", edit=lambda file, place=place: file.setncattr("place", place))

LINKS = np.array(
    [(7, 1.5, b"dry"), (3, 2.5, b"wet"), (9, 3.5, b"wet")], [("id", "u4"), ("q", "f8"), ("state", "S3")]
)
flooded = LINKS.copy()
flooded["q"][1] = 5
for name, records in {
    "links": LINKS,
    "reversed": LINKS[::-1],
    "flooded": flooded[::-1],
    "fewer": LINKS[:2],
}.items():
    with h5py.File(f"{name}.h5", "w") as file:
        file["run/snapshot"] = records

for name, header, comment, target in (
    ("hidden.h5", b"one", b"one", "/one"),
    ("header.h5", b"two", b"one", "/one"),
    ("comment.h5", b"one", b"two", "/one"),
    ("relinked.h5", b"one", b"one", "/two"),
):
    with h5py.File(name, "w", userblock_size=512) as file:
        file["data"], file["latest"] = [1.0], h5py.SoftLink(target)
        file.id.set_comment(b"data", comment)
    with open(name, "r+b") as file:
        file.write(header)

brain = h5py.h5t.IEEE_F32LE.copy()
brain.set_fields(15, 7, 8, 0, 7)
brain.set_precision(16)
brain.set_size(2)
REAL, WAVE = np.float32([1.5, -(2.0**100)]), np.array([1 + 2j, -3j])
with h5py.File("usual.h5", "w") as file:
    file.update(real=REAL, wave=WAVE)
with h5py.File("rare.h5", "w", libver="latest") as file:
    space, everything, native = h5py.h5s.create_simple((2,)), h5py.h5s.ALL, h5py.h5t.COMPLEX_IEEE_F64LE
    h5py.h5d.create(file.id, b"real", brain, space).write(everything, everything, REAL)
    h5py.h5d.create(file.id, b"wave", native, space).write(everything, everything, WAVE, native)
