"""What the scripts share."""

import json
import pathlib


def pair(name, file, write, sides, status, said="", rule=None):
    """Calls `write(path, side)` for each of the two sides, and prints what is expected of them."""
    for folder, side in zip("ab", sides, strict=True):
        pathlib.Path(name, folder).mkdir(parents=True)
        write(pathlib.Path(name, folder, file), side)
    if rule:
        pathlib.Path(name, "basemint.toml").write_text(f"compare = [{{ {rule} }}]")
    print(json.dumps([name, status, said]))
