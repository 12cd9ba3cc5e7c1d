"""Prints the channels of an OpenFAST binary output as CSV. For a rule's `convert`."""

import csv
import struct
import sys
from typing import Any

WITH_TIMES, UNPACKED, WITH_NAME_LENGTH = 1, 3, 4


def take(layout: str) -> tuple[Any, ...]:
    return struct.unpack(f"<{layout}", sys.stdin.buffer.read(struct.calcsize(f"<{layout}")))


def words(count: int, length: int) -> list[str]:
    return [word.decode("latin-1").strip() for word in take(f"{length}s" * count)]


(kind,) = take("h")
(name_length,) = take("h") if kind == WITH_NAME_LENGTH else (10,)
channels, steps, first, second = take("iidd")
scales, offsets = ([plain] * channels if kind == UNPACKED else take(f"{channels}f") for plain in (1, 0))
words(1, *take("i"))  # The description, which holds the date.
names, units = words(channels + 1, name_length), words(channels + 1, name_length)
if kind == WITH_TIMES:
    times = [(packed - second) / first for packed in take(f"{steps}i")]
else:
    times = [first + second * step for step in range(steps)]

table = csv.writer(sys.stdout)
table.writerow(f"{name} {unit}" for name, unit in zip(names, units, strict=True))
for time in times:
    row = take(f"{channels}{'d' if kind == UNPACKED else 'h'}")
    table.writerow(
        [time, *((value - offset) / scale for value, scale, offset in zip(row, scales, offsets, strict=True))]
    )
if sys.stdin.buffer.read(1):
    sys.exit("data follow the last step")
