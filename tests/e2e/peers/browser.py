"""`browser.py PAGE [SCREENSHOT]` opens a report in Chromium, and prints what it holds as JSON."""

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

with sync_playwright() as playwright:
    quiet = [
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND",
    ]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
    page = browser.new_page(viewport={"width": 1200, "height": 900}, offline=True)
    address, requests, errors = Path(sys.argv[1]).resolve().as_uri(), [], []
    page.on("request", lambda request: request.url == address or requests.append(request.url))
    page.on("console", lambda message: errors.append(message.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.goto(address)
    seen = page.evaluate(FACTS) | {"requests": requests, "errors": errors, "backgrounds": []}
    for scheme in ["light", "dark"]:
        page.emulate_media(color_scheme=scheme)
        seen["backgrounds"].append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
        if sys.argv[2:]:
            page.screenshot(path=f"{sys.argv[2]}-{scheme}.png", full_page=True)
    if (slider := page.locator(".slider").first).count():
        before = slider.locator(".frame").screenshot()
        slider.locator("input").fill("100")
        seen["slider_moves"] = slider.locator(".frame").screenshot() != before
    page.set_viewport_size({"width": 390, "height": 800})
    seen["overflows_a_phone"] = page.evaluate("document.documentElement.scrollWidth > innerWidth")
    print(json.dumps(seen))
