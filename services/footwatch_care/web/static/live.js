// What the pages that update themselves share.

// A click this soon on a control that has just moved was meant for something else.
export const SETTLE_MS = 700;

export const ask = (url, options) => fetch(url, { signal: AbortSignal.timeout(15000), ...options });
export const parse = async (response) => new DOMParser().parseFromString(await response.text(), "text/html");

// What makes a node the same one in the next version of the page.
const keyOf = (node) => {
  if (!node.tagName) return node.nodeName;
  const named = ["id", "data-key", "aria-labelledby", "action", "href", "name"].map((name) => node.getAttribute(name));
  const label = node.matches("details") ? node.firstElementChild : node.matches("button") ? node : null;
  const buttons = node.matches("form") ? [...node.querySelectorAll("button")].map((button) => button.value) : [];
  return [node.tagName, node.matches("li, .outdated") ? "" : node.classList[0], ...named, label?.textContent.replace(/\d/g, ""), ...buttons].join();
};

// Changes only what differs, so that open folds, typed text and the focus stay. It uses up `fresh`.
export const update = (node, fresh) => {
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
