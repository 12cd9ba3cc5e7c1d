"""Writes NetCDF files of each format into the working directory."""

import netCDF4
import numpy as np

random = np.random.default_rng(1)


def field(shape, dtype="f4"):
    return (
        (random.standard_normal(shape).cumsum(axis=-1) * 9)
        .astype("f8" if "f" in dtype else "i8")
        .astype(dtype)
    )


def add(group, name, dtype, axes, values=None, attributes=(), **options):
    variable = group.createVariable(name, dtype, axes, **options)
    variable.set_auto_maskandscale(False)
    variable.setncatts(dict(attributes))
    if values is not None:
        variable[tuple(map(slice, np.shape(values)))] = values
    return variable


def classic(file, dtypes):
    for name, length in {"time": None, "y": 5, "x": 3, "letters": 7, "unused": 2}.items():
        file.createDimension(name, length)
    file.setncatts({"title": "ünï", "latin": b"caf\xe9", "empty": "", "pair": [1.5, 2.5]})
    add(file, "x", "f8", ("x",), field((3,)), {"units": "m"})
    for dtype in dtypes:
        file.setncattr(dtype, field((3,), dtype))
        add(file, f"fixed_{dtype}", dtype, ("y", "x"), field((5, 3), dtype))
        add(file, f"record_{dtype}", dtype, ("time", "x"), field((4, 3), dtype))
        add(file, f"short_{dtype}", dtype, ("time",), field((2,), dtype))
        add(file, f"scalar_{dtype}", dtype, (), np.array(7, dtype))
        add(file, f"unwritten_{dtype}", dtype, ("y",), fill_value=9)
    packing = {"scale_factor": np.float32(0.1), "add_offset": 273.15, "missing_value": np.int16([1, 2])}
    add(file, "packed", "i2", ("y",), field((5,), "i2"), packing, fill_value=-999)
    add(file, "unsigned", "i1", ("x",), np.int8([-1, -2, 3]), {"_Unsigned": "true"}, fill_value=-1)
    words = np.array([b"alpha", b"", b"seven77", b"\xff"], "S7")
    add(file, "words", "S1", ("time", "letters"), words.view("S1").reshape(4, 7))
    add(file, "letter", "S1", (), np.array(b"q"))
    add(file, "y", "f4", ("y", "x"), field((5, 3)))
    add(file, "letters", "i4", ("x",), field((3,), "i4"))


def enhanced(file):
    file.createDimension("step", None)
    file.setncattr_string("list", ["one", "zwö"])
    for compression in ("zlib", "zstd", "bzip2", "szip"):
        options = {"compression": compression, "chunksizes": (3, 5, 3), "fletcher32": True}
        add(file, compression, "f4", ("time", "y", "x"), field((4, 5, 3)), **options)
    add(file, "big", ">f8", ("y",), field((5,)), endian="big")
    add(file, "two_unlimited", "i4", ("step", "time"), field((6, 2), "i4"))
    add(file, "quantised", "f4", ("y",), field((5,)), significant_digits=2)
    add(file, "strings", str, ("time",), np.array(["a", "", "ünï"], object))
    cloud = file.createEnumType("u1", "cloud_t", {"clear": 0, "cumulus": 1, "missing": 255})
    add(file, "cloud", cloud, ("x",), np.uint8([1, 0]), fill_value=255)
    ragged = add(file, "ragged", file.createVLType("i4", "ragged_t"), ("x",))
    ragged[0], ragged[2] = np.int32([1, 2, 3]), np.int32([4])
    station = np.dtype([("id", "i2"), ("wind", "f8", (2,))], align=True)
    stations = np.array([(1, [2, 3]), (4, [5, 6]), (7, [8, 9])], station)
    add(file, "stations", file.createCompoundType(station, "station_t"), ("x",), stations)
    inner = file.createGroup("outer/inner")
    inner.createDimension("x", 8)
    inner.note = "a dimension of its own, and one of the root's"
    add(inner, "deep", "f4", ("time", "x"), field((6, 8)))


SIGNED = ["i1", "i2", "i4", "f4", "f8"]
for form in ("NETCDF3_CLASSIC", "NETCDF3_64BIT_OFFSET", "NETCDF3_64BIT_DATA", "NETCDF4_CLASSIC", "NETCDF4"):
    with netCDF4.Dataset(f"{form}.nc", "w", format=form) as file:
        classic(file, SIGNED + (["u1", "u2", "u4", "i8", "u8"] if form.endswith(("DATA", "4")) else []))
        if form == "NETCDF4":
            enhanced(file)
    # A lone record variable is stored without padding.
    for records in (0, 5):
        with netCDF4.Dataset(f"{form}_{records}_records.nc", "w", format=form) as file:
            file.createDimension("time", None)
            file.createDimension("x", 3)
            add(file, "only", "i2", ("time", "x"), field((records, 3), "i2") if records else None)
    netCDF4.Dataset(f"{form}_empty.nc", "w", format=form).close()
