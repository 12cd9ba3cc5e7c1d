// Turns the ticked cases into the command that accepts them. Its parts come quoted for a shell.

const ticks = () => [...document.querySelectorAll(".tick")];
const isShown = (tick) => !tick.parentNode.hidden;

function compose() {
  const all = ticks();
  const [ticked, shown] = [all.filter((tick) => tick.checked), all.filter(isShown)];
  const groups = new Map();
  for (const tick of ticked) {
    const starts = tick.dataset[control("propose").checked ? "propose" : "mint"];
    if (!groups.has(starts)) groups.set(starts, []);
    groups.get(starts).push(tick);
  }
  const unable = groups.get("")?.length;
  groups.delete("");
  const commands = [...groups].flatMap(([starts, group]) => {
    const separator = group.some((tick) => "dashed" in tick.dataset) ? ["--"] : [];
    return starts.split("\n").map((start) => [start, ...separator, ...group.map((tick) => tick.value)].join(" "));
  });
  control("command").value = commands.join(" && ");
  control("copy").disabled = !commands.length;
  const hidden = ticked.filter((tick) => !isShown(tick)).length;
  const notes = [
    ticked.length && `${ticked.length} ticked`,
    hidden && `${hidden} of them hidden by the filter`,
    unable && `${unable} left out, which only mint can record`,
  ];
  control("ticked").value = notes.filter(Boolean).join(", ");
  const some = ticked.length - hidden;
  Object.assign(control("all"), { checked: some > 0 && some === shown.length, indeterminate: some > 0 && some < shown.length });
}

async function copy() {
  const command = control("command");
  let isCopied = true;
  try {
    await navigator.clipboard.writeText(command.value);
  } catch {
    // A page from plain HTTP has no clipboard of that kind.
    command.select();
    isCopied = document.execCommand("copy");
  }
  compose();
  control("ticked").value += isCopied ? ". Copied." : ". It is selected: copy it with Ctrl+C.";
}

if (control("accept")) {
  let last;
  caseList.addEventListener("click", ({ target, shiftKey }) => {
    if (!target.matches(".tick")) return;
    const shown = ticks().filter(isShown);
    if (shiftKey && shown.includes(last)) {
      const [from, to] = [last, target].map((tick) => shown.indexOf(tick)).sort((one, other) => one - other);
      for (const tick of shown.slice(from, to + 1)) tick.checked = target.checked;
    }
    last = target;
    compose();
  });
  control("tools").addEventListener("input", ({ target }) => {
    if (target.id === "all") for (const tick of ticks().filter(isShown)) tick.checked = target.checked;
    compose();
  });
  control("copy").addEventListener("click", copy);
  Object.assign(shortcuts, {
    x: () => (document.activeElement.closest("article") ?? (cases.length === 1 ? caseList : null))?.querySelector(".tick")?.click(),
    a: () => control("all").click(),
    c: () => control("copy").click(),
  });
}
