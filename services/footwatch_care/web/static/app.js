// Every page works without this. It keeps an alert in view, copies, and prints.

// After an action, the alert comes back where it was in the window, whatever order the page is in.
addEventListener("submit", ({ target, defaultPrevented }) => {
  const card = target.dataset.alert && !defaultPrevented && target.closest("article");
  if (card) sessionStorage.acted = JSON.stringify([card.id, card.getBoundingClientRect().top]);
});
addEventListener("pageshow", () => {
  const [id, top] = JSON.parse(sessionStorage.acted ?? "[]");
  delete sessionStorage.acted;
  const card = !document.querySelector("#refusal") && document.getElementById(id);
  if (card) scrollBy(0, card.getBoundingClientRect().top - top);
});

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

// A browser offers its clipboard only to a secure page.
const copy = document.querySelector("[data-copy]");
if (copy && navigator.clipboard) {
  const link = document.querySelector("#link");
  copy.hidden = false;
  copy.addEventListener("click", async () => {
    link.select();
    await navigator.clipboard.writeText(link.value);
    document.querySelector("#copied").textContent = "Copied.";
  });
}

if (document.querySelector("[data-waiting]")) setTimeout(() => location.reload(), 3000);
