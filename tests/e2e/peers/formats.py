"""Writes an output in each format as `ROUND/FORMAT/FILE`. In each round after 0, one value differs."""

import gzip
import json
import sys
from pathlib import Path

import h5py
import netCDF4
import numpy as np
import yaml
from PIL import Image

ROWS = 12


def rows(columns, between):
    lines = [columns, *zip(*(map(repr, values.tolist()) for values in columns.values()))]
    return "".join(between.join(line) + "\n" for line in lines)


def lists(columns):
    return {name: values.tolist() for name, values in columns.items()}


def each_value(columns, line):
    return "".join(
        line.format(name=name, row=row, value=value)
        for name, values in lists(columns).items()
        for row, value in enumerate(values)
    )


def records(columns):
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def netcdf(version):
    def write(path, columns):
        with netCDF4.Dataset(path, "w", format=version) as file:
            file.createDimension("row", ROWS)
            for name, values in columns.items():
                file.createVariable(name, "f8", ["row"])[:] = values

    return write


def hdf5(path, columns):
    with h5py.File(path, "w") as file:
        file["table"] = records({name: columns[name] for name in ["t", "dense"]})
        file.create_dataset("group/wave", data=columns["wave"], compression="gzip")
        file.attrs["trace"] = columns["trace"]


def png(path, columns):
    pixels = np.stack(list(columns.values())).view(np.uint8)
    Image.fromarray(pixels).save(path)


def text(make):
    return lambda path, columns: path.write_text(make(columns))


FORMATS = {
    "u.csv": text(lambda columns: rows(columns, ",")),
    "u.tsv": text(lambda columns: rows(columns, "\t")),
    "u.dat": text(lambda columns: rows(columns, "  ")),
    "u.log": text(lambda columns: each_value(columns, "step {row}: {name} = {value!r}\n")),
    "u.keys": text(lambda columns: each_value(columns, "{name}{row}={value!r}\n")),
    "u.json": text(lambda columns: json.dumps(lists(columns))),
    "u.jsonl": text(lambda columns: "".join(json.dumps(row) + "\n" for row in records(columns).tolist())),
    "u.yaml": text(lambda columns: yaml.safe_dump(lists(columns))),
    "u.toml": text(
        lambda columns: "".join(f"{name} = {values}\n" for name, values in lists(columns).items())
    ),
    "u.csv.gz": lambda path, columns: path.write_bytes(gzip.compress(rows(columns, ",").encode(), mtime=0)),
    "u.npy": lambda path, columns: np.save(path, records(columns)),
    "u.npz": lambda path, columns: np.savez(path, **columns),
    "u.bin": lambda path, columns: records(columns).tofile(path),
    "classic.nc": netcdf("NETCDF3_CLASSIC"),
    "u.nc": netcdf("NETCDF4"),
    "u.h5": hdf5,
    "u.png": png,
}


def baseline():
    random = np.random.default_rng(0)
    dense = random.uniform(1, 20, ROWS)
    dense[3] = 1e18
    return {
        "t": 1.5e9 + 0.5 + 86400 * np.arange(ROWS),
        "dense": dense,
        "wave": random.normal(size=ROWS),
        "trace": 10 ** random.uniform(-30, -2, ROWS),
    }


def change(columns, random):
    values, row = columns[random.choice(list(columns))], random.integers(ROWS - 1)
    value, following = values[row : row + 2]
    changes = [[changed, following] for changed in [value * (1 + 1e-5), -value, 0, np.nan]]
    values[row : row + 2] = random.choice([*changes, [following, value]])


def main(folder, rounds):
    random = np.random.default_rng(1)
    for number in range(rounds + 1):
        for name, write in FORMATS.items():
            columns, path = baseline(), folder / str(number) / name.replace(".", "-") / name
            if number > 0:
                change(columns, random)
            path.parent.mkdir(parents=True)
            write(path, columns)


main(Path(sys.argv[1]), int(sys.argv[2]))
