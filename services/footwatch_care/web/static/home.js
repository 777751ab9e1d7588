// Every question needs an answer, until one is a yes: that must not wait for the others.

const yeses = [...document.querySelectorAll("input[value=yes]")];
const ask = () => {
  const urgent = yeses.some((yes) => yes.checked);
  for (const yes of yeses) yes.required = !urgent;
};
addEventListener("change", ask);
addEventListener("pageshow", ask);
ask();
