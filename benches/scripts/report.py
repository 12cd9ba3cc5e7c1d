"""`report.py make N` writes a project of N cases. Alone, it times r.html in Chromium, and prints JSON."""

import json
import math
import shutil
import sys
import time
from collections.abc import Callable
from pathlib import Path

from playwright.sync_api import sync_playwright

# Resolves once what the page's script has done is on the screen.
PAINTED = "new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def make(cases: int) -> None:
    """Each has a series and a log, and moves by its own share from before/ to after/."""
    tables = "".join(f"[suite.case.beam{case}]\n" for case in range(cases))
    Path("basemint.toml").write_text(f'[store]\nurl = "store"\n[[suite]]\nroot = "cases"\n{tables}')
    for side, share in [("before", 0.0), ("after", 1.0)]:
        for case in range(cases):
            folder, factor = Path(side, f"beam{case}"), 1 + share * 10 ** (-1 - case % 97 / 25)
            folder.mkdir(parents=True)
            rows = "".join(f"{step},{factor * math.sin(step / 9)},{factor * step}\n" for step in range(200))
            (folder / "history.csv").write_text(f"step,displacement,stress\n{rows}")
            (folder / "run.log").write_text(f"converged\nenergy = {factor * 42.5}\n")


def measure() -> dict[str, float]:
    with sync_playwright() as playwright:
        quiet = [
            "--disable-background-networking",
            "--disable-component-update",
            "--host-resolver-rules=MAP * ~NOTFOUND",
        ]
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
        page = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True)
        steps: dict[str, Callable[[], object]] = {
            "open": lambda: page.goto(Path("r.html").resolve().as_uri()),
            "filter": lambda: page.fill("#words", "beam1"),
            "clear": lambda: page.fill("#words", ""),
            "sort": lambda: page.select_option("#order", "name"),
            "tick": lambda: page.check("#all"),
        }
        seconds = {}
        for name, step in steps.items():
            start = time.perf_counter()
            step()
            page.evaluate(PAINTED)
            seconds[name] = time.perf_counter() - start
        return seconds | {"ticked": page.locator(".tick:checked").count()}


if sys.argv[1:2] == ["make"]:
    make(int(sys.argv[2]))
else:
    print(json.dumps(measure()))
