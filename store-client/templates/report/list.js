// Filters and sorts the cases, and the files within each.

const control = (id) => document.getElementById(id);
const caseList = control("cases");

/** The children of `list`, in the order that the page came in: worst first. */
const itemsOf = (list) =>
  Array.from(list.children, (element, rank) => ({
    element,
    rank,
    size: Number(element.dataset.size),
    isUnchanged: !element.querySelector(".change").textContent,
    name: element.querySelector(".name").textContent,
  }));

function findFiles(item) {
  const fileList = item.element.querySelector(".files");
  return Object.assign(item, { fileList, files: fileList ? itemsOf(fileList) : [] });
}

/** A comparison of two files or folders has no cases, and stands as one. */
const cases = (caseList ? itemsOf(caseList) : [{ element: document.querySelector("main"), name: "" }]).map(findFiles);

// A browser that runs scripts keeps what is in <noscript> as text, which takes no time to load.
caseList?.addEventListener("toggle", ({ target }) => {
  const unparsed = target.querySelector(":scope > noscript");
  if (!unparsed) return;
  unparsed.outerHTML = unparsed.textContent;
  const item = findFiles(cases.find(({ element }) => element === target.parentNode));
  enableSteps(target);
  arrange(item.fileList, item.files);
  filter([item]);
}, true);

const textOf = (item, parts) =>
  (item.text ??= Array.from(item.element.querySelectorAll(parts), (part) => part.textContent).join(" ").toLowerCase());

/** What "Change below" holds, as a share: undefined if it is empty, and NaN if it is no number. */
function limit() {
  const typed = control("below").value.trim();
  return typed ? Number(typed.replace(/%$/, "") || NaN) / (typed.endsWith("%") ? 100 : 1) : undefined;
}

function filter(some = cases) {
  const words = control("words").value.toLowerCase().split(/\s+/);
  const [status, below] = [control("status")?.value, limit()];
  const holds = (text) => words.every((word) => text.includes(word));
  // What has no size, such as a crash or a missing file, is below no limit.
  const isSmall = (item) => below === undefined || item.size < below;
  for (const item of some) {
    const texts = item.fileList
      ? item.files.map((file) => textOf(file, "summary, tbody th"))
      : item.element.dataset.words.toLowerCase().split("\n");
    const found = texts.map((text) => holds(`${item.name.toLowerCase()} ${text}`));
    const asWhole = caseList && !found.includes(true) && holds(textOf(item, ".case > summary, .case > p"));
    item.files.forEach((file, nth) => (file.element.hidden = !(found[nth] || asWhole) || !isSmall(file)));
    if (cases.length > 1) {
      const fits = (asWhole || found.includes(true)) && isSmall(item);
      item.element.hidden = !fits || (!!status && item.element.dataset.status !== status);
    }
  }
  const items = cases.length > 1 ? cases : cases[0].files;
  const shown = items.filter((item) => !item.element.hidden).length;
  const tally = `${shown} of ${items.length} ${control("shown").dataset.noun}`;
  control("below").ariaInvalid = Number.isNaN(below);
  control("shown").value = Number.isNaN(below) ? "give a share such as 1e-3 or 0.1%" : tally;
}

const names = new Intl.Collator(undefined, { numeric: true });
const orders = {
  worst: (one, other) => one.rank - other.rank,
  least: (one, other) => one.isUnchanged - other.isUnchanged || other.rank - one.rank,
  name: (one, other) => names.compare(one.name, other.name),
};

function arrange(list, items) {
  if (items.length > 1) list.replaceChildren(...[...items].sort(orders[control("order").value]).map((item) => item.element));
}

function sort() {
  arrange(caseList, cases);
  for (const item of cases) arrange(item.fileList, item.files);
}

/** Takes the focus to the next row that shows, or to the one before. */
function move(step) {
  const rows = [...document.querySelectorAll(cases.length > 1 ? "article:not([hidden])" : ".files > :not([hidden])")];
  const here = rows.findIndex((row) => row.contains(document.activeElement));
  rows[here < 0 ? 0 : here + step]?.querySelector("summary").focus();
}

const shortcuts = { "/": () => control("words")?.focus(), j: () => move(1), k: () => move(-1) };

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const isTyping = event.target.matches("#words, #below, select");
  const act = isTyping ? event.key === "Enter" && event.target.matches("input") && shortcuts.j : shortcuts[event.key];
  if (!act) return;
  event.preventDefault();
  act();
});

for (const id of ["words", "status", "below"]) control(id)?.addEventListener("input", () => filter());
control("order")?.addEventListener("input", sort);
control("tools")?.removeAttribute("hidden");
