// Names the place that was tapped on the foot map.
document.addEventListener("change", ({ target }) => {
  const name = target.name === "place" && target.closest(".picker")?.querySelector(".chosen");
  if (name) name.textContent = target.title;
});
