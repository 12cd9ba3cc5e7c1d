"""`browser.py PAGE [STEP...]` opens a report in Chromium, and prints what it holds as JSON.

A step is `press:KEY KEY...`, `type:TEXT`, `click:SELECTOR`, `shift-click:SELECTOR`, `shoot:FILE`, or `see`,
which adds what a reader then sees to `states`.
"""

import json
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

FACTS = """() => {
    const all = selector => [...document.querySelectorAll(selector)];
    return {
        heading: document.querySelector("h1").innerText,
        text: document.body.innerText,
        elements: all("*").length,
        tags: [...new Set(all("body *").map(element => element.localName))],
        scripts: all("script").length,
        files: all("details.file").length,
        open_files: all("details.file[open] > summary code").map(name => name.innerText),
        figures: all("figure").filter(figure => figure.offsetHeight > 40).map(figure => figure.classList[0]),
        broken_images: all("img").filter(image => !image.naturalWidth).length,
    };
}"""

STATE = """async () => {
    const shown = selector => [...document.querySelectorAll(selector)].filter(one => one.checkVisibility());
    const texts = selector => shown(selector).map(element => element.textContent);
    const pixels = image => {
        const size = [image.naturalWidth, image.naturalHeight];
        const canvas = new OffscreenCanvas(...size).getContext("2d");
        canvas.drawImage(image, 0, 0);
        return new Uint32Array(canvas.getImageData(0, 0, ...size).data.buffer);
    };
    await new Promise(done => requestAnimationFrame(() => setTimeout(done)));
    await Promise.all(shown("img").map(image => image.decode()));
    return {
        cases: texts(".case > summary .name"),
        changes: texts(".case > summary .change"),
        files: texts(".file > summary .name"),
        notes: texts("output").filter(Boolean),
        command: document.querySelector("#command")?.value,
        clipboard: await navigator.clipboard.readText(),
        steps: texts(".steps b"),
        sides: texts(".map:has(.differences) :is(.side, .marks span)"),
        bars: texts(".bar span"),
        rings: shown(".ring").length,
        // Of each map of differences: how many of its cells are neither white nor blank.
        failing_cells: shown(".map:has(.differences) img").map(
            image => pixels(image).filter(pixel => pixel && pixel != 0xffffffff).length),
        charts: shown(".chart").map(chart => chart.ariaLabel),
        ticks: shown(".chart").map(
            chart => [...chart.querySelectorAll(".grid + text")].map(tick => tick.textContent)),
    };
}"""


def take(step: str) -> None:
    action, _, argument = step.partition(":")
    if action == "press":
        for key in argument.split():
            page.keyboard.press(key)
    elif action == "type":
        page.keyboard.type(argument)
    elif action in ("click", "shift-click"):
        page.click(argument, modifiers=["Shift"] if action == "shift-click" else [])
    elif action == "shoot":
        page.screenshot(path=argument, full_page=True)
    else:
        assert action == "see", step
        seen["states"].append(page.evaluate(STATE))


with sync_playwright() as playwright:
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
    rights = ["clipboard-read", "clipboard-write"]
    page = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True, permissions=rights)
    address, requests, errors = Path(sys.argv[1]).resolve().as_uri(), [], []
    page.on("request", lambda request: request.url == address or requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(address)
    seen = page.evaluate(FACTS) | {"requests": requests, "errors": errors, "backgrounds": [], "states": []}
    for step in sys.argv[2:]:
        take(step)
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        seen["backgrounds"].append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    if (slider := page.locator(".slider").first).count():
        before = slider.locator(".frame").screenshot()
        slider.locator("input").fill("100")
        seen["slider_moves"] = slider.locator(".frame").screenshot() != before
    page.set_viewport_size({"width": 390, "height": 800})
    seen["overflows_a_phone"] = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    print(json.dumps(seen))
