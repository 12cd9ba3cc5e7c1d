"""`reduce.py DIR` flags and averages made-up visibilities, and writes `key=value` lines."""

import math
import os
import sys
from pathlib import Path

VERSION = "casa-6.6.1-17-pipeline-2024.1.0.8"
CLIP = 2.9


def main(folder: Path) -> None:
    amplitudes = [
        2.25 + 0.7 * math.sin(sample * 0.37) for sample in range(int(os.environ.get("SAMPLES", "5000")))
    ]
    kept = [amplitude for amplitude in amplitudes if amplitude < CLIP]
    results = {
        "s1.flagdata.num_rows_flagged.after": len(amplitudes) - len(kept),
        "s2.fluxscale.field_0.spw_0.I": sum(kept) / len(kept),
        "s2.fluxscale.converged": True,
    }
    (folder / f"target.{VERSION}.results.txt").write_text(
        "".join(f"{key}={value}\n" for key, value in results.items())
    )


if __name__ == "__main__":
    if sys.argv[1] == "--version":
        print(VERSION)
    else:
        main(Path(sys.argv[1]))
