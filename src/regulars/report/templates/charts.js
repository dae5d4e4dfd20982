// Draws each chart when it first becomes visible.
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
    Plotly.newPlot(chart, data, { ...layout, ...(wanted < NARROW ? narrow : {}), width: wanted }, config);
  }
  // A table that is too wide for a phone becomes a card for each row, so that no interval lies out of sight.
  for (const table of document.querySelectorAll(":not(.numbers) > .scroll")) {
    table.classList.remove("cards");
    table.classList.toggle("cards", !unfolded && table.clientWidth < NARROW && table.scrollWidth > table.clientWidth);
  }
}

addEventListener("resize", () => drawCharts());
document.addEventListener("toggle", () => drawCharts(), true);
