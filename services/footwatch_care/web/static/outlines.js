// Drawing outlines, and marking a ruler. Each tool keeps its points in the field that it names.

const canvas = document.querySelector("[data-taps]");
const { elements } = canvas.closest("form");
const tool = document.querySelector("[data-tool]");
const pointsOf = (name) => elements[name].value.match(/\S+ \S+/g) ?? [];
const path = (kind, d) => {
  const made = document.createElementNS("http://www.w3.org/2000/svg", "path");
  made.setAttribute("class", kind);
  made.setAttribute("d", d);
  return made;
};
const show = (points = pointsOf(tool.value)) => {
  elements[tool.value].value = points.join(" ");
  elements[tool.value].closest("details")?.setAttribute("open", "");
  const drawn = [...tool.options].filter(({ value }) => elements[value].value);
  const paths = drawn.flatMap(({ value }) => {
    const kind = value === "ruler" ? "ruler" : "";
    const taps = pointsOf(value);
    return [path(kind, `M${taps.join("L")}Z`), path(`${kind} taps`, `M${taps.join("h0M")}h0`)];
  });
  canvas.querySelector("svg").replaceChildren(...paths);
  document.querySelector("[data-advice]").textContent =
    tool.value === "ruler"
      ? `${points.length} of 2 marks. Then enter the distance between them, under Scale.`
      : `${points.length} points. Tap around the wound's edge, in one direction.`;
};
canvas.addEventListener("click", (event) => {
  const box = canvas.getBoundingClientRect();
  const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
  const point = shares.map((share) => Math.min(1, Math.max(0, share)).toFixed(4)).join(" ");
  const before = pointsOf(tool.value);
  show(tool.value === "ruler" && before.length === 2 ? [point] : [...before, point]);
});
tool.addEventListener("change", () => show());
document.querySelector("[data-undo]").addEventListener("click", () => show(pointsOf(tool.value).slice(0, -1)));
document.querySelector("[data-clear]").addEventListener("click", () => show([]));
document.querySelector("[data-zoom]").addEventListener("click", ({ target }) => {
  const view = canvas.parentElement;
  const across = (view.scrollLeft + view.clientWidth / 2) / view.scrollWidth;
  const down = (view.scrollTop + view.clientHeight / 2) / view.scrollHeight;
  target.setAttribute("aria-pressed", canvas.classList.toggle("zoomed"));
  view.scrollTo(across * view.scrollWidth - view.clientWidth / 2, down * view.scrollHeight - view.clientHeight / 2);
});
// After a refusal, the tool is the one whose points were refused.
const refused = [...tool.options].find(({ value }) => document.getElementById(`${value}-problems`));
if (refused) refused.selected = true;
tool.closest(".tools").hidden = false;
show();
