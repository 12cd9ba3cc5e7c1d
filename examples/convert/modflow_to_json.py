"""Prints MODFLOW 6's heads (.hds) or budgets (.cbc) as JSON. For a rule's `convert`."""

import collections
import json
import struct
import sys
from typing import Any

ARRAY = 1


def take(layout: str) -> list[Any]:
    fields = struct.unpack(f"<{layout}", sys.stdin.buffer.read(struct.calcsize(f"<{layout}")))
    return [field.decode("latin-1").strip() if isinstance(field, bytes) else field for field in fields]


def heads() -> tuple[str, dict[str, Any]]:
    step, period, _, time, name, columns, rows, layer = take("iidd16siii")
    return name, {"at": [period, step, layer], "time": time, "values": take(f"{columns * rows}d")}


def budget() -> tuple[str, dict[str, Any]]:
    step, period, name, columns, rows, layers, method, _, _, time = take("ii16siiiiddd")
    record = {"at": [period, step], "time": time}
    if method == ARRAY:
        return name, record | {"values": take(f"{columns * rows * abs(layers)}d")}
    *between, width = take("16s" * 4 + "i")
    *extra, count = take("16s" * (width - 1) + "i")
    flows = [
        dict(zip(["from", "to", "flow", *extra], take(f"ii{width}d"), strict=True)) for _ in range(count)
    ]
    return name, record | {"between": between, "flows": flows}


records = collections.defaultdict(list)
while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
    name, record = heads() if sys.argv[1].endswith(".hds") else budget()
    records[name].append(record)
json.dump(records, sys.stdout)
