"""Usage: third_party.py PACKAGE [CARGO OPTION...]. Prints the licences of all that its program holds."""

import json
import re
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

LICENCE = re.compile(r"(licen[cs]e|copying|copyright|notice|unlicense)(?!.*\.(rs|c|h|py)$)", re.IGNORECASE)
PREAMBLE = """\
This program holds the crates below, with the C and C++ libraries that they bundle. Where one offers a choice
of licences, it is used under a permissive one. It also holds parts of Rust's standard library (MIT OR
Apache-2.0), and of its compiler's runtime: LLVM's (Apache-2.0 WITH LLVM-exception), or GCC's with libstdc++
(GPL-3.0-or-later WITH GCC-exception-3.1).
"""


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def linked_crates(package: str, options: list[str]) -> list[dict[str, Any]]:
    host = output_of("rustc", "--print", "host-tuple").strip()
    listing = ["cargo", "tree", "--locked", "--edges=normal,no-proc-macro", "--prefix=none", "--color=never"]
    linked = {tuple(line.split()[:2]) for line in output_of(*listing, "-p", package, *options).splitlines()}
    describing = ["cargo", "metadata", "--locked", "--format-version=1", "--all-features"]
    crates = json.loads(output_of(*describing, "--filter-platform", host))["packages"]
    return [
        crate for crate in crates if crate["source"] and (crate["name"], "v" + crate["version"]) in linked
    ]


def main() -> None:
    print(PREAMBLE)
    holders = defaultdict(list)
    for crate in linked_crates(sys.argv[1], sys.argv[2:]):
        name, folder = f"{crate['name']} {crate['version']}", Path(crate["manifest_path"]).parent
        # Some crates ship no text, so this line is their notice.
        print(f"{name}:", "; ".join(filter(None, [crate["license"], *crate["authors"], crate["repository"]])))
        for path in sorted(folder.rglob("*")):
            if LICENCE.match(path.name) and path.is_file():
                text = path.read_text(encoding="utf-8", errors="replace").strip()
                holders[text].append(f"{name}: {path.relative_to(folder)}")
    for text, names in holders.items():
        print("", "=" * 80, *names, "=" * 80, "", text, sep="\n")


if __name__ == "__main__":
    main()
