"""Checks what basemint read against netCDF4 and h5py.

Each argument is a JSON dump of one file, from differential.rs. Prints a line for each
misreading. A member that basemint refused is not one: the Rust side lists those.
"""

import json
import math
import pathlib
import sys
import warnings

import h5py
import hdf5plugin  # noqa: F401 (registers filters with h5py)
import netCDF4
import numpy as np

BOOKKEEPING = {"DIMENSION_LIST", "REFERENCE_LIST", "_Netcdf4Dimid", "_Netcdf4Coordinates"}
BOOKKEEPING |= {"_NCProperties", "_nc3_strict"}


def text(raw):
    """Bytes that are not UTF-8 are escaped, and so is a backslash."""
    if isinstance(raw, str):
        raw = raw.encode("utf-8", "surrogateescape")
    decoded = raw.rstrip(b"\0").decode("utf-8", "surrogateescape")

    def spell(character):
        code = ord(character)
        if 0xDC80 <= code <= 0xDCFF or code == 127 or (code < 32 and character not in "\t\n\r"):
            return f"\\x{code & 0xFF:02X}"
        return "\\\\" if character == "\\" else character

    return "".join(map(spell, decoded))


def selection(space):
    """The corner and the shape of each block."""
    if space.get_select_type() in (h5py.h5s.SEL_ALL, h5py.h5s.SEL_NONE):
        return None if space.get_select_npoints() else []
    if space.get_select_type() == h5py.h5s.SEL_POINTS:
        return [[point, [1] * len(point)] for point in space.get_select_elem_pointlist().tolist()]
    return [
        [first.tolist(), (last - first + 1).tolist()] for first, last in space.get_select_hyper_blocklist()
    ]


def plain(value, file):
    """One element, or an array of them, as JSON holds it."""
    if isinstance(value, h5py.Empty):
        return "" if value.dtype.kind == "S" else []
    if isinstance(value, h5py.RegionReference) and value:
        return [file[value].name, selection(h5py.h5r.get_region(value, file.id))]
    if isinstance(value, h5py.Reference):
        return file[value].name if value else None
    if isinstance(value, (bytes, str)):
        return text(value)
    if isinstance(value, (list, np.ndarray)):
        return [plain(item, file) for item in value]
    if isinstance(value, np.void):
        names = value.dtype.names
        return {name: plain(value[name], file) for name in names} if names else "0x" + value.tobytes().hex()
    if isinstance(value, np.complexfloating):
        return {"r": float(value.real), "i": float(value.imag)}
    if isinstance(value, np.longdouble):
        return float(value)
    if isinstance(value, np.bool_):
        return "TRUE" if value else "FALSE"
    return value.item() if isinstance(value, np.generic) else value


def attribute(value, file):
    if isinstance(value, np.ndarray) and value.size == 1:
        value = value.flat[0]
    return plain(value, file)


def h5_attribute(item, name):
    value = attribute(item.attrs[name], item.file)
    members = h5py.check_enum_dtype(item.attrs.get_id(name).dtype) or {}
    names = {number: member for member, number in members.items()}
    return np.vectorize(names.get, otypes=[object])(value).tolist() if names else value


def h5_attributes(item):
    found = {name: h5_attribute(item, name) for name in item.attrs if name not in BOOKKEEPING}
    if found.get("CLASS") == "DIMENSION_SCALE":
        del found["CLASS"]
        if found.get("NAME") in ("", item.name.rsplit("/", 1)[-1]):
            del found["NAME"]
    return found


def nc_attributes(item, twin):
    def read(name):
        try:
            # Latin-1 maps bytes to characters one to one.
            value = item.getncattr(name, encoding="latin-1")
        except KeyError:
            return h5_attribute(twin, name)
        if twin is not None and h5py.check_enum_dtype(twin.attrs.get_id(name).dtype):
            return h5_attribute(twin, name)
        if isinstance(value, str):
            return text(value.encode("latin-1"))
        return (
            [text(word.encode("latin-1")) for word in value]
            if isinstance(value, list)
            else attribute(value, None)
        )

    return {name: read(name) for name in item.ncattrs()}


def array(values, names, attributes, file, is_row=True):
    values, attributes, expected = np.asarray(values), dict(attributes), {}
    if values.dtype.names or values.dtype.kind == "c":
        fields = {name: array(field, names, {}, file, own) for name, field, own in leaves(values)}
        return {"members": fields, "attributes": attributes, "dimensions": {}}
    if values.dtype == "S1" and values.ndim and is_row and values.shape[-1]:
        rows = np.ascontiguousarray(values).view(f"S{values.shape[-1]}")
        values = rows.reshape(values.shape[:-1])
    members = {"FALSE": 0, "TRUE": 1} if values.dtype == bool else h5py.check_enum_dtype(values.dtype)
    if members:
        attributes["_EnumMembers"] = members
    if isinstance(attributes.get("units"), str):
        expected["units"] = attributes.pop("units")
    if values.dtype.kind in "biuf":
        expected |= numbers(values, attributes)
    elif values.dtype == "S1" and not values.size and is_row and values.shape[-1:] == (0,):
        expected |= numbers(values.view("u1"), attributes)
    else:
        expected["values"] = [plain(value, file) for value in values.flat]
    names = (list(names) + [""] * values.ndim)[: values.ndim] if any(names) else []
    return expected | {"shape": list(values.shape), "dimensions": names, "attributes": attributes}


def numbers(values, attributes):
    stored = {"bool": "int8", "float16": "float32", "float128": "float64"}.get(
        values.dtype.name, values.dtype.name
    )
    values = values.astype(stored)
    if values.dtype.kind == "i" and str(attributes.get("_Unsigned")).lower() == "true":
        del attributes["_Unsigned"]
        values = values.view("u" + stored)
        for name in attributes.keys() & {
            "_FillValue",
            "missing_value",
            "valid_min",
            "valid_max",
            "valid_range",
        }:
            attributes[name] = np.array(attributes[name]).astype(values.dtype).tolist()

    def take(name, default):
        is_numeric = name in attributes and np.array(attributes[name]).dtype.kind in "iuf"
        return np.ravel(attributes.pop(name)).tolist() if is_numeric else default

    return {
        "type": values.dtype.name,
        "values": values.tobytes().hex(),
        "fills": take("_FillValue", []) + take("missing_value", []),
        "packing": [float(number) for number in take("scale_factor", [1]) + take("add_offset", [0])],
    }


def leaves(values, prefix="", rank=None):
    """Each field, with whether it has axes of its own."""
    rank = values.ndim if rank is None else rank
    if values.dtype.kind == "c":
        yield from ((prefix + "r", values.real, False), (prefix + "i", values.imag, False))
    elif values.dtype.names:
        for name in values.dtype.names:
            yield from leaves(values[name], f"{prefix}{name}.", rank)
    else:
        yield prefix[:-1], values, values.ndim > rank


def h5_dataset(dataset):
    if dataset.shape is None:
        return array(np.empty(0, dataset.dtype), [], h5_attributes(dataset), dataset.file)
    if isinstance(stored := dataset.id.get_type(), h5py.h5t.TypeFloatID) and stored.get_size() > 8:
        # NumPy lacks some of these types, so the library rounds them.
        dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values := np.empty(dataset.shape))
        return array(values, [], h5_attributes(dataset), dataset.file)
    if isinstance(stored, h5py.h5t.TypeOpaqueID) and stored.get_tag():
        dataset.id.read(h5py.h5s.ALL, h5py.h5s.ALL, values := np.empty(dataset.shape, dataset.dtype), stored)
        expected = array(values, [], h5_attributes(dataset), dataset.file)
        return expected | {"values": [f"{text(stored.get_tag())} {value}" for value in expected["values"]]}
    names = [axis[0].name.rsplit("/", 1)[-1] if len(axis) else "" for axis in dataset.dims]
    if dataset.is_scale and names:
        names[0] = dataset.name.rsplit("/", 1)[-1]
    return array(dataset[...], names, h5_attributes(dataset), dataset.file)


def is_dimension_only(item):
    return text(item.attrs.get("NAME", "")).startswith("This is a netCDF dimension but not")


def h5_member(group, name, ours):
    if "refused" in ours:
        return ours
    if group.id.links.get_info(name.encode()).type > h5py.h5l.TYPE_EXTERNAL:
        return ours  # Only its writer can follow it.
    link = group.get(name, getlink=True)
    if isinstance(link, h5py.SoftLink):
        return {"value": f"link to {link.path}"}
    item, above = group[name], [pathlib.PurePosixPath(group.name), *pathlib.PurePosixPath(group.name).parents]
    if any(group[str(path)] == item for path in above):
        return {"value": f"link to {group.file[item.ref].name}"}
    if isinstance(item, h5py.Group):
        return h5_group(item, ours)
    if isinstance(item, h5py.Datatype):
        return {"members": {}, "dimensions": {}, "attributes": h5_attributes(item)} if item.attrs else None
    if isinstance(stored := item.id.get_type(), h5py.h5t.TypeReferenceID) and stored.get_size() > 12:
        return ours  # h5py cannot read the references of HDF5 1.12.
    return None if is_dimension_only(item) else h5_dataset(item)


def h5_group(group, ours):
    members = {name: h5_member(group, name, ours.get("members", {}).get(name, {})) for name in group}
    hard = [name for name in group if group.id.links.get_info(name.encode()).type == h5py.h5l.TYPE_HARD]
    scales = [name for name in hard if isinstance(group[name], h5py.Dataset) and group[name].is_scale]
    attributes = h5_attributes(group)
    if comment := group.id.get_comment(b"."):
        attributes["_Comment"] = text(comment)
    if group.name == "/" and (size := group.file.userblock_size):
        with open(group.file.filename, "rb") as file:
            attributes |= {"_UserBlock": block} if (block := text(file.read(size))) else {}
    return {
        "members": {name: member for name, member in members.items() if member},
        "attributes": attributes,
        "dimensions": {name: len(group[name]) for name in scales},
    }


def nc_variable(variable, twin):
    variable.set_auto_maskandscale(False)
    variable.set_auto_chartostring(False)
    attributes = nc_attributes(variable, twin)
    values = variable[...]
    if twin is not None and twin.shape[1:] != variable.shape[1:]:
        # Read whole, the C library packs the rows of such a variable together.
        values = np.stack(list(variable))
    if isinstance(variable.datatype, netCDF4.EnumType):
        attributes["_EnumMembers"] = variable.datatype.enum_dict
    expected = array(values, variable.dimensions, attributes, None)
    dtype = variable.datatype
    is_plain = isinstance(dtype, np.dtype) and expected.get("type") == dtype.name
    if is_plain and dtype.itemsize > 1 and "_FillValue" not in attributes:
        expected["fills"].insert(0, netCDF4.default_fillvals[dtype.str[1:]])
    return expected


def nc_group(group, twin, ours):
    """`twin` is the same group in h5py, which answers for the types that netCDF4 skips."""
    ours, members = ours.get("members", {}), {}
    for name, variable in group.variables.items():
        stored = None if twin is None else twin.get("_nc4_non_coord_" + name, twin.get(name))
        members[name] = ours[name] if "refused" in ours.get(name, {}) else nc_variable(variable, stored)
    for name, child in group.groups.items():
        members[name] = nc_group(child, twin[name], ours.get(name, {}))
    for name in twin or ():
        if name.removeprefix("_nc4_non_coord_") not in members:
            members |= {name: member} if (member := h5_member(twin, name, ours.get(name, {}))) else {}
    dimensions = {name: len(dimension) for name, dimension in group.dimensions.items()}
    return {"members": members, "attributes": nc_attributes(group, twin), "dimensions": dimensions}


def mismatches(ours, theirs, place):
    if isinstance(ours, dict) and isinstance(theirs, dict):
        for key in sorted(ours.keys() | theirs.keys()) if "refused" not in ours else ():
            yield from mismatches(ours.get(key, "(absent)"), theirs.get(key, "(absent)"), f"{place}/{key}")
    elif isinstance(ours, list) and isinstance(theirs, list) and len(ours) == len(theirs):
        for index, pair in enumerate(zip(ours, theirs, strict=True)):
            yield from mismatches(*pair, f"{place}[{index}]")
    elif type(ours) is float and type(theirs) is float and math.isnan(ours) and math.isnan(theirs):
        return
    elif type(ours) is not type(theirs) or ours != theirs:
        yield f"{place}: we read {str(ours)[:200]!r}, Python {str(theirs)[:200]!r}"


def expected(path, ours):
    twin = h5py.File(path) if h5py.is_hdf5(path) else None
    is_netcdf = path.endswith((".nc", "h5netcdf_test.hdf5"))
    return nc_group(netCDF4.Dataset(path), twin, ours) if is_netcdf else h5_group(twin, ours)


warnings.filterwarnings("ignore", "WARNING: .*unsupported")
for argument in sys.argv[1:]:
    with open(argument, encoding="utf-8") as file:
        dump = json.load(file)
    try:
        wrong = list(mismatches(dump["tree"], expected(dump["path"], dump["tree"]), dump["path"]))
    except Exception as error:
        error.add_note(dump["path"])
        raise
    print(*wrong[:10], sep="\n", end="\n" if wrong else "")
