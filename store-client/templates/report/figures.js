// The sliders of images, and those that step through a field.

function enableSteps(within) {
  for (const control of within.querySelectorAll(".steps [disabled]")) control.disabled = false;
}
enableSteps(document);

/** The text of the nth item in the template that `parent` holds. */
const kept = (parent, nth) => parent.querySelector(":scope > template").content.children[nth].textContent;

function showSlice(steps) {
  let nth = 0;
  for (const slider of steps.querySelectorAll("input")) {
    const place = kept(slider.parentNode, slider.valueAsNumber);
    slider.nextElementSibling.textContent = slider.ariaValueText = place;
    nth = nth * (Number(slider.max) + 1) + slider.valueAsNumber;
  }
  const { maps, worst, note } = JSON.parse(kept(steps, nth));
  const figure = steps.closest("figure");
  figure.querySelectorAll(".map").forEach((panel, side) => {
    const { uri, ends, is_logarithmic } = maps[side];
    const labels = [ends[0], is_logarithmic ? "log scale" : "", ends[1]];
    panel.querySelector("img").src = uri;
    panel.querySelectorAll(".bar span").forEach((label, at) => (label.textContent = labels[at]));
  });
  steps.querySelector("output").value = note;
  const ring = figure.querySelector(".ring");
  if (ring) ring.hidden = !worst;
  if (ring && worst) Object.assign(ring.style, { left: `${worst[0]}%`, top: `${worst[1]}%` });
}

document.addEventListener("input", ({ target }) => {
  target.closest(".slider")?.style.setProperty("--at", `${target.value}%`);
  if (target.closest(".steps")) showSlice(target.closest(".steps"));
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches(".steps button")) return;
  for (const slider of target.parentNode.querySelectorAll("input")) slider.value = slider.defaultValue;
  showSlice(target.parentNode);
});
