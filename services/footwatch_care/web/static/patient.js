// Keeps the patient page up to date, and scrolls to keep what the person is pointing at in its place.

import { SETTLE_MS, ask, parse, update } from "./live.js";

const page = document.querySelector("#patient");
const CONTROLS = "a, button, summary, input, select, textarea";
const POLL_MS = 2000;

let pointer = null;
let pressed = false;
addEventListener("pointermove", (event) => (pointer = event.pointerType === "mouse" ? event : null));
addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(end, () => (pressed = false));
document.documentElement.addEventListener("pointerleave", () => (pointer = null));
page.addEventListener("input", ({ target }) => target.form?.setAttribute("data-typed", ""));

const topOf = (element) => element.getBoundingClientRect().top;
const inView = (element) => element.offsetParent && topOf(element) >= 0 && topOf(element) < innerHeight;

// Padding makes room where the page cannot scroll far enough.
const shiftBy = (distance) => {
  const wanted = scrollY + distance;
  const spare = document.documentElement.scrollHeight - innerHeight;
  if (wanted < 0) page.style.paddingTop = `${-wanted}px`;
  if (wanted > spare) page.style.paddingBottom = `${wanted - spare + innerHeight}px`;
  scrollTo(scrollX, wanted);
};

const show = (fresh) => {
  const controls = () => [...page.querySelectorAll(CONTROLS)];
  const alerts = () => [...page.querySelectorAll("[data-news]")];
  const known = new Set(alerts().map((alert) => alert.dataset.news));
  const pointed = pointer && document.elementFromPoint(pointer.clientX, pointer.clientY)?.closest(CONTROLS);
  const reading = scrollY ? [...page.querySelectorAll("h2, h3, p, li")].filter(inView) : [];
  const anchors = [pointed, document.activeElement, ...reading].filter((it) => page.contains(it) && (it === pointed || inView(it)));
  const before = new Map([...controls(), ...anchors].map((element) => [element, topOf(element)]));

  page.style.padding = "";
  update(page, fresh);
  const anchor = anchors.find((element) => element.isConnected);
  if (anchor) shiftBy(topOf(anchor) - before.get(anchor));
  const moved = controls().filter((it) => !(Math.abs(topOf(it) - before.get(it)) < 4));
  for (const control of moved) control.animate({ pointerEvents: ["none", "none"] }, SETTLE_MS);

  // A new alert may have landed out of sight.
  const toast = document.querySelector("#arrived");
  const news = alerts().find((alert) => !known.has(alert.dataset.news) && !inView(alert));
  if (news) toast.firstElementChild.textContent = news.dataset.news;
  toast.hidden = !news && (toast.hidden || !alerts().some((it) => it.dataset.news === toast.textContent));
};

document.querySelector("#arrived").addEventListener("click", ({ currentTarget }) => (currentTarget.hidden = true));

const poll = async (wait) => {
  try {
    if (!document.hidden) {
      const headers = { "footwatch-shown": page.dataset.shown };
      const response = await ask(location.href, { headers });
      if (!response.ok) throw new Error("refused");
      if (response.status !== 204) {
        const fresh = (await parse(response)).querySelector("#patient");
        if (!pressed) show(fresh);
      }
      document.querySelector("#behind").hidden = true;
    }
  } catch {
    document.querySelector("#behind").hidden = false;
  }
  setTimeout(poll, wait, Math.min(POLL_MS, wait * 1.5));
};
// What was just saved has its effect within a second or so.
setTimeout(poll, 500, 700);
