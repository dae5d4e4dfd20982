// Shows one page at a time, and draws each chart when it first becomes visible.
const pages = [...document.querySelectorAll("main > section")];
const PAPER_WIDTH = 660;
const NARROW = 520;
let unfolded = null; // while printing, what was opened for it

function drawCharts() {
  for (const chart of document.querySelectorAll(".chart")) {
    if (chart.closest("[hidden], details:not([open])")) continue;
    const wanted = unfolded ? PAPER_WIDTH : chart.clientWidth;
    if (chart.drawnAt === wanted) continue;
    chart.drawnAt = wanted;
    const { data, layout, narrow, config } = JSON.parse(chart.dataset.figure);
    Plotly.react(chart, data, { ...layout, ...(wanted < NARROW ? narrow : {}), width: wanted }, config);
  }
  // A table that is too wide for a phone becomes a card for each row, so that no interval lies out of sight.
  for (const table of document.querySelectorAll(":not(.numbers) > .scroll")) {
    table.classList.remove("cards");
    table.classList.toggle("cards", !unfolded && table.clientWidth < NARROW && table.scrollWidth > table.clientWidth);
  }
}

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
addEventListener("resize", () => drawCharts());
document.addEventListener("toggle", () => drawCharts(), true);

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
