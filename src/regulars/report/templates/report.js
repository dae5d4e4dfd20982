// Shows one page at a time, and draws each chart when it first becomes visible.
const pages = [...document.querySelectorAll("main > section")];

function drawCharts(width) {
  for (const chart of document.querySelectorAll(".chart")) {
    if (chart.closest("[hidden], details:not([open])")) continue;
    const wanted = width ?? chart.clientWidth;
    if (chart.drawnAt === wanted) continue;
    chart.drawnAt = wanted;
    const { data, layout } = JSON.parse(chart.dataset.figure);
    Plotly.react(chart, data, { ...layout, width: wanted }, { displayModeBar: false });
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
addEventListener("beforeprint", () => {
  for (const page of pages) page.hidden = false;
  drawCharts(660);
});
addEventListener("afterprint", showPage);
showPage();
