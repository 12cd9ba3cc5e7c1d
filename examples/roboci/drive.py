"""`drive.py DIR` brakes a car before three obstacles, and writes a run as RoboCI does."""

import json
import sys
from pathlib import Path

REACTION_SECONDS = 0.5
BRAKING = 7.0
# The speed, and the distance to the obstacle.
SCENARIOS = {"parked_van": (8.0, 20.0), "crossing": (12.0, 25.0), "queue": (20.0, 46.0)}


def main(folder: Path) -> None:
    gaps = {
        name: distance - speed * REACTION_SECONDS - speed**2 / (2 * BRAKING)
        for name, (speed, distance) in SCENARIOS.items()
    }
    scenarios = {name: {"status": "success" if gap > 0 else "failure"} for name, gap in gaps.items()}
    collisions = sum(gap <= 0 for gap in gaps.values())
    summary = {"success_rate": 1 - collisions / len(gaps), "total_scenarios": len(gaps)}
    aggregate = {"collision_count": collisions, "obstacle_clearance": min(gaps.values())}
    (folder / "summary.json").write_text(json.dumps(summary))
    (folder / "metrics.json").write_text(json.dumps({"aggregate": aggregate, "scenarios": scenarios}))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
