"""`route.py PROCESSES` routes a storm through links.csv, and writes ASYNCH's kinds of file."""

import csv
import sys
from pathlib import Path

RUNOFF = 0.33
STEP_MINUTES = 20


def main(processes: int) -> None:
    links = list(csv.DictReader(Path("links.csv").read_text().splitlines()))
    flows = {link["link"]: [0.0] for link in links}
    for step in range(12):
        rain = 10.0 if step < 3 else 0.0
        for link in links:
            upstream = [flows[other["link"]][step] for other in links if other["downstream"] == link["link"]]
            inflow = sum(upstream) + RUNOFF * rain * float(link["area"])
            flow = flows[link["link"]]
            flow.append(flow[step] + (inflow - flow[step]) * STEP_MINUTES / 60 / float(link["hours"]))

    # Each process reports its own links, so their order depends on how many there are.
    peaks = [f"{len(links)}", "190", ""]
    for link in sorted(links, key=lambda link: int(link["link"]) % processes):
        flow = flows[link["link"]]
        minute = flow.index(max(flow)) * STEP_MINUTES
        peaks.append(f"{link['link']} {float(link['area']):.4f} {minute:.8f} {max(flow):.8f}")
    Path("creek.pea").write_text("\n".join(peaks) + "\n")

    outlet = [f"{step * STEP_MINUTES:.6e},{flow:.6e}," for step, flow in enumerate(flows["5"])]
    Path("creek.csv").write_text("\n".join(["Link 5 , ,", "Time,State0,", *outlet]) + "\n")


if __name__ == "__main__":
    main(int(sys.argv[1]))
