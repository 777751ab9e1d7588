// Every page works without this. It keeps the worklist live, and prints.

const live = document.querySelector("#live");
if (live) {
  const stale = document.querySelector("#stale");
  let pointing = 0;
  live.addEventListener("pointermove", () => (pointing = Date.now()));
  const refresh = async () => {
    try {
      const response = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      const fresh = page.querySelector("#live");
      // Rows must not move under a click that is on its way.
      if (fresh.innerHTML !== live.innerHTML && Date.now() - pointing > 1500) {
        const named = (it) => it.getAttribute("href") ?? it.form?.getAttribute("action");
        const focused = live.contains(document.activeElement) && named(document.activeElement);
        live.replaceChildren(...fresh.childNodes);
        if (focused) [...live.querySelectorAll("a, button")].find((it) => named(it) === focused)?.focus();
      }
      stale.hidden = true;
    } catch {
      stale.hidden = false;
    }
    setTimeout(refresh, 3000);
  };
  setTimeout(refresh, 3000);
}

// A keyboard can scroll a wide table only if it can reach it.
new ResizeObserver(() => {
  for (const box of document.querySelectorAll(":has(> table)")) {
    if (box.scrollWidth > box.clientWidth) box.tabIndex = 0;
  }
}).observe(document.body);

document.querySelector("[data-print]")?.addEventListener("click", () => print());
addEventListener("beforeprint", () => {
  for (const part of document.querySelectorAll("[data-printed]")) part.open = true;
  for (const photo of document.images) photo.loading = "eager";
});
