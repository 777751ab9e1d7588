// Keeps the worklist live. While somebody is working in it, its rows keep their places.

import { SETTLE_MS, ask, parse, update } from "./live.js";

const REFRESH_MS = 3000;
// After the last use of the list, and after the mouse has left it.
const HOLD_MS = 60000, LEFT_MS = 1500;
// A row that was just acted on stays this long, so that its Undo can be reached.
const ACTED_MS = 15000;
const MOST_ROWS = 200;

const $ = (id) => document.getElementById(id);
const list = $("rows"), since = $("live").dataset.since;
const announced = new Set();
let heldUntil = 0, actedAt = 0, movedAt = 0, pointerY = 0, asked = 0;

for (const name of ["pointermove", "pointerdown", "keydown", "wheel"]) {
  list.addEventListener(name, () => (heldUntil = Date.now() + HOLD_MS), { passive: true });
}
list.addEventListener("pointerleave", ({ pointerType }) => {
  if (pointerType === "mouse") heldUntil = Date.now() + LEFT_MS;
});
for (const name of ["pointermove", "pointerdown"]) {
  addEventListener(name, ({ clientY }) => (pointerY = clientY));
}

function rowFor(fresh) {
  const row = $(fresh.id) ?? document.importNode(fresh, false);
  const focused = row.contains(document.activeElement);
  update(row, fresh);
  // The button that was pressed has gone.
  if (focused && !row.contains(document.activeElement)) row.focus({ preventScroll: true });
  return row;
}

// New emergencies go on top and other alerts below, and the page scrolls by as much as it grew.
function holdPlaces(page, change) {
  const rows = [...list.children], boxes = rows.map((row) => row.getBoundingClientRect());
  const anchor = Math.max(0, boxes.findLastIndex((box) => box.top <= pointerY));
  rows.forEach((row, n) => (row.style.minHeight = `${boxes[n].height}px`));
  change();
  for (const row of rows) {
    const fresh = page.getElementById(row.id);
    if (fresh) rowFor(fresh);
    else row.style.visibility = "hidden";
  }
  const added = [...page.getElementById("rows").children].filter((row) => !$(row.id)).map(rowFor);
  list.prepend(...added.filter((row) => row.matches(".emergency.open")));
  list.append(...added.filter((row) => !row.isConnected));
  const shift = rows[anchor].getBoundingClientRect().top - boxes[anchor].top;
  // A short page needs room to scroll into.
  if (shift > 0) $("live").style.minHeight = `${innerHeight + shift - $("live").getBoundingClientRect().top}px`;
  scrollBy(0, shift);
}

function putInOrder(page) {
  const before = [...list.children], rows = [...page.getElementById("rows").children].map(rowFor);
  for (const row of rows) row.removeAttribute("style");
  $("live").removeAttribute("style");
  if (rows.length === before.length && rows.every((row, n) => row === before[n])) return;
  const focused = document.activeElement;
  list.replaceChildren(...rows);
  focused.focus({ preventScroll: true });
  if (list.matches(":hover")) movedAt = Date.now();
}

function tell(box, message) {
  // The tray opens in the half of the window that the pointer is not in.
  if ($("hide").hidden) $("tray").classList.toggle("high", pointerY > innerHeight / 2);
  box.prepend(message);
  $("hide").hidden = false;
}

function announce(page) {
  for (const old of [...$("arrived").children]) if (!page.getElementById(old.id)) old.remove();
  for (const fresh of [...page.getElementById("arrived").children].reverse()) {
    if (!announced.has(fresh.id)) tell($("arrived"), fresh);
    announced.add(fresh.id);
  }
  $("hide").hidden = !$("arrived").firstElementChild && !$("refused").firstElementChild;
}

async function refresh() {
  const number = ++asked, ids = [...list.children].map((row) => row.id.replace("alert-", ""));
  try {
    const headers = { "Footwatch-Since": since, "Footwatch-Shown": ids.join(" ") };
    const page = await parse(await ask(location.href, { headers }));
    if (number !== asked) return;
    const surround = () => ["above", "below"].forEach((id) => update($(id), page.getElementById(id)));
    const held = Date.now() < Math.max(heldUntil, actedAt + ACTED_MS);
    if (held && ids.length && ids.length < MOST_ROWS) holdPlaces(page, surround);
    else {
      surround();
      putInOrder(page);
    }
    announce(page);
    $("stale").hidden = true;
  } catch {
    $("stale").hidden = false;
  }
}

list.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (Date.now() - movedAt < SETTLE_MS) return;
  const form = event.target, row = form.closest("li"), name = row.querySelector(".name").textContent;
  const body = new URLSearchParams(new FormData(form, event.submitter));
  actedAt = Date.now();
  let refusal = "Footwatch did not answer. Check the row, and try again.";
  try {
    const answer = await ask(form.getAttribute("action"), { method: "POST", body, redirect: "manual" });
    if (answer.type === "opaqueredirect") refusal = "";
    else refusal = (await parse(answer)).querySelector("#refusal, main .card > p").textContent;
  } catch {}
  $("refused").replaceChildren();
  if (refusal) {
    const textContent = `${name}: ${refusal}`;
    tell($("refused"), Object.assign(document.createElement("p"), { className: "banner", textContent }));
  } else $("done").textContent = `${name}: ${body.get("action") === "undo" ? "undone" : "acknowledged"}.`;
  await refresh();
});

$("hide").addEventListener("click", () => {
  for (const id of ["arrived", "refused"]) $(id).replaceChildren();
  $("hide").hidden = true;
});

for (;;) {
  await new Promise((wake) => setTimeout(wake, REFRESH_MS));
  await refresh();
}
