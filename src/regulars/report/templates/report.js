// Shows one page at a time.
const pages = [...document.querySelectorAll("main > section")];

function showPage() {
  const current = pages.find((page) => `#${page.id}` === location.hash) ?? pages[0];
  for (const page of pages) page.hidden = page !== current;
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.hash === `#${current.id}` ? "page" : null;
  }
  drawCharts();
  return current;
}

addEventListener("hashchange", () => {
  showPage().querySelector("h2").focus({ preventScroll: true });
  scrollTo(0, 0);
});

// Paper cannot be clicked, so folded findings are opened for it. Methods and charts' numbers stay as they are.
addEventListener("beforeprint", () => {
  unfolded ??= [...document.querySelectorAll("section > details:not([open], .method)")];
  for (const details of unfolded) details.open = true;
  for (const page of pages) page.hidden = false;
  drawCharts();
});
addEventListener("afterprint", () => {
  for (const details of unfolded ?? []) details.open = false;
  unfolded = null;
  showPage();
});
showPage();
