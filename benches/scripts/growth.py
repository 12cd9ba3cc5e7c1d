"""`JOB SIZE`: writes the inputs of one job into the current folder."""

import random
import sys
from pathlib import Path

job, size = sys.argv[1], int(sys.argv[2])


def project(cases: int, rules: list[str]) -> None:
    """Each case copies the folder `model` to its outputs."""
    Path("model").mkdir(exist_ok=True)
    suite = "[store]\nurl = 'store'\n[[suite]]\nroot = 'cases'\nexecute = 'cp model/* $BASEMINT_OUTPUT_DIR'\n"
    tables = [f"[suite.case.c{n}]\n" for n in range(cases)] + [f"[[compare]]\n{rule}\n" for rule in rules]
    Path("basemint.toml").write_text(suite + "".join(tables))


def table(name: str, columns: int) -> None:
    rows = [[f"v{n}" for n in range(columns)]]
    rows += [[f"{random.random():.3f}" for _ in range(columns)] for _ in range(3)]
    Path("model", name).write_text("".join(",".join(row) + "\n" for row in rows))


random.seed(1)
if job == "json":
    for name, noise in (("baseline.json", ""), ("new.json", "00000001")):
        records = (f'{{"t":{n % 1000},"v":0.{n % 89 + 10}{noise * (n % 100 == 0)}}}' for n in range(size))
        Path(name).write_text(f"[{','.join(records)}]")
elif job == "keyed":
    Path("basemint.toml").write_text("[[compare]]\nkey_columns = ['id']\n")
    ids = list(range(size))
    for name, noise in (("baseline.csv", ""), ("new.csv", "0000001")):
        Path(name).write_text("id,x\n" + "".join(f"{n},{n % 97}.25{noise}\n" for n in ids))
        random.shuffle(ids)
elif job == "interpolate":
    Path("basemint.toml").write_text("[[compare]]\ninterpolate = 't'\nrange_rtol = 1e-3\n")
    for name in ("baseline.csv", "new.csv"):
        times = [0.0, *sorted(random.random() for _ in range(size - 2)), 1.0]
        Path(name).write_text("t,u,v\n" + "".join(f"{t!r},{t * t:.9g},{1 - t:.9g}\n" for t in times))
elif job in ("reorder", "reorder-crowded"):
    # Crowded, each point has about eight others within its tolerance.
    atol = size ** (-1 / 3) if job == "reorder-crowded" else 1e-8
    Path("basemint.toml").write_text(f"[[compare]]\norder = 'any'\natol = {atol}\n")
    points = [(random.random(), random.random(), random.random()) for _ in range(size)]
    for name in ("baseline.csv", "new.csv"):
        rows = (",".join(f"{x + atol * random.random() / 10:.12f}" for x in point) for point in points)
        Path(name).write_text("x,y,z\n" + "\n".join(rows))
        random.shuffle(points)
elif job == "insert":
    lines = [f"{n} {random.random():.6f} {random.random():.6f}\n" for n in range(size)]
    Path("baseline.log").write_text("".join(lines))
    Path("new.log").write_text("".join("a note\n" * (n % 1000 == 7) + line for n, line in enumerate(lines)))
elif job == "keys":
    project(1, [f"file = '/o.csv'\nkey = '/v{n}'\nrtol = 1e-4" for n in range(size)])
    table("o.csv", size)
elif job in ("cases", "ruled-cases"):
    rules = [f"case = 'c{n}'\nkey = '/v0'\nrtol = 1e-4" for n in range(size)]
    project(size, rules if job == "ruled-cases" else [])
    table("o.csv", 1)
elif job == "tables":
    project(1, [])
    for n in range(size):
        table(f"step{n}.csv", 1000)
