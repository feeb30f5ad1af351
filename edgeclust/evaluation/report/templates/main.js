// Draw what is open, and answer the pointer. A closed source costs nothing.
"use strict";
const CHARTS = { timeline, plane, overview, membership, hierarchy, lifelines: groupLifelines, quality };
const PRINTED_WIDTH = 700;
const tip = document.getElementById("tip");
let isPrinting = false;

function draw(holder) {
  const { source, browsing } = holder.closest("[data-source], [data-browsing]")?.dataset ?? {};
  holder.drawnWidth = holder.clientWidth;
  holder.replaceChildren();
  const width = isPrinting ? PRINTED_WIDTH / (holder.closest(".pair") ? 2 : 1) : holder.drawnWidth;
  CHARTS[holder.dataset.chart](holder, width, page.sources[source] ?? page.browsing[browsing]);
}

function drawOpen(isDue = (holder) => holder.drawnWidth !== holder.clientWidth) {
  const isOpen = (holder) => !holder.closest("details:not([open]), [hidden]");
  [...document.querySelectorAll("[data-chart]")].filter(isOpen).filter(isDue).forEach(draw);
}

// Open its source, zoom to it, and bring the field that it blames under the time axis.
function goTo(incident, clicked) {
  const index = clicked.closest("[data-source]")?.dataset.source
    ?? page.sources.findIndex((source) => source.incidents.includes(incident.number));
  const source = page.sources[index], section = document.querySelector(`[data-source="${index}"]`);
  if (!source) return;
  if (section.hidden) chooseState(null);
  section.open = true;
  refreshSearched();
  const [start, end] = extent(incident.bouts.flat());
  const margin = Math.max(end - start, (60 * (source.span[1] - source.span[0])) / Math.max(source.records, 60), 1);
  Object.assign(source, { focus: incident, view: [start - margin, end + margin] });
  drawOpen((holder) => section.contains(holder) || !holder.drawnWidth);
  section.querySelector("[data-chart=timeline]").scrollIntoView();
}

function showTip(event) {
  const chart = event.target.closest?.("[data-field]");
  const words = event.target.closest?.("[data-tip]")?.dataset.tip ?? chart?.tip(pointedAt(chart, event));
  tip.hidden = !words;
  if (!words) return;
  tip.textContent = words;
  tip.style.left = `${Math.max(Math.min(event.clientX + 12, document.documentElement.clientWidth - tip.offsetWidth - 4), 4)}px`;
  tip.style.top = `${event.clientY + (event.clientY > tip.offsetHeight + 16 ? -tip.offsetHeight - 12 : 20)}px`;
}

addEventListener("pointermove", (event) => event.pointerType === "mouse" && showTip(event));
addEventListener("scroll", () => (tip.hidden = true));
addEventListener("click", (event) => {
  const link = event.target.closest("[data-incident]");
  if (link && getSelection().isCollapsed) goTo(page.incidents[link.dataset.incident - 1], link);
  else showTip(event);
});
for (const type of ["toggle", "resize", "input", "click"]) addEventListener(type, () => setTimeout(drawOpen), true);
for (const type of ["beforeprint", "afterprint"]) {
  addEventListener(type, () => {
    isPrinting = type === "beforeprint";
    drawOpen(() => true);
  });
}
drawOpen();
document.body.dataset.drawn = "";
