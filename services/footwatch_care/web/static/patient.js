// Keeps the patient page up to date. It changes only what differs, so that open folds, typed text
// and the focus stay, and it scrolls to keep what the person is pointing at in its place.

const page = document.querySelector("#patient");
const CONTROLS = "a, button, summary, input, select, textarea";
const POLL_MS = 2000;
// A click this soon on a control that has just moved was meant for something else.
const SETTLE_MS = 700;

let pointer = null;
let pressed = false;
addEventListener("pointermove", (event) => (pointer = event.pointerType === "mouse" ? event : null));
addEventListener("pointerdown", () => (pressed = true));
for (const end of ["pointerup", "pointercancel", "contextmenu", "blur"]) addEventListener(end, () => (pressed = false));
document.documentElement.addEventListener("pointerleave", () => (pointer = null));
page.addEventListener("input", ({ target }) => target.form?.setAttribute("data-typed", ""));

// What makes a node the same one in the next version of the page.
const keyOf = (node) => {
  if (!node.tagName) return node.nodeName;
  const named = ["id", "data-key", "aria-labelledby", "action", "href", "name"].map((name) => node.getAttribute(name));
  const label = node.matches("details") ? node.firstElementChild : node.matches("button") ? node : null;
  const buttons = node.matches("form") ? [...node.querySelectorAll("button")].map((button) => button.value) : [];
  return [node.tagName, node.matches("li, .outdated") ? "" : node.classList[0], ...named, label?.textContent.replace(/\d/g, ""), ...buttons].join();
};

const update = (node, fresh) => {
  if (!node.tagName) {
    if (node.data !== fresh.data) node.data = fresh.data;
    return;
  }
  // A form that is being filled in also keeps its hidden fields, which say what the person saw.
  if (node.hasAttribute("data-typed")) return;
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "style" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  const old = new Map();
  for (const child of node.childNodes) {
    const key = keyOf(child);
    (old.get(key) ?? old.set(key, []).get(key)).push(child);
  }
  const pairs = [...fresh.childNodes].map((child) => [old.get(keyOf(child))?.shift(), child]);
  for (const child of [...old.values()].flat()) {
    if (child.matches?.("[data-typed], :has([data-typed])")) child.classList.add("outdated");
    else child.remove();
  }
  let previous = null;
  for (const [kept, child] of pairs) {
    if (kept) update(kept, child);
    const placed = kept ?? child;
    // Moving a node would take the focus from it, so its neighbours move instead.
    const inOrder = kept && (!previous || previous.compareDocumentPosition(kept) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (!inOrder && kept?.contains(document.activeElement)) {
      while (previous.compareDocumentPosition(kept) & Node.DOCUMENT_POSITION_PRECEDING) kept.before(kept.nextSibling);
    } else if (!inOrder) {
      node.insertBefore(placed, previous ? previous.nextSibling : node.firstChild);
    }
    previous = placed;
  }
};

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
      const response = await fetch(location.href, { headers, signal: AbortSignal.timeout(15000) });
      if (!response.ok) throw new Error("refused");
      if (response.status !== 204) {
        const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("#patient");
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
