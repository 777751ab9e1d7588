// Every page works without this. It keeps the worklist live, prints, and draws outlines.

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

// A proxy on the way may refuse a large upload, and the patient's answers with it.
document.querySelector("[data-largest]")?.addEventListener("change", ({ target }) => {
  const tooLarge = target.files[0]?.size > Number(target.dataset.largest);
  if (tooLarge) target.value = "";
  document.querySelector("#too-large").hidden = !tooLarge;
});

const canvas = document.querySelector("[data-draw]");
if (canvas) {
  const points = [];
  const show = () => {
    canvas.querySelector("polygon").setAttribute("points", points.join(" "));
    document.querySelector("[name=drawn]").value = points.flat().join(" ");
  };
  canvas.addEventListener("click", (event) => {
    const box = canvas.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (event.clientY - box.top) / box.height];
    points.push(shares.map((share) => Math.min(1, Math.max(0, share)).toFixed(4)));
    show();
  });
  document.querySelector("[data-undo]").addEventListener("click", () => {
    points.pop();
    show();
  });
}
