// The other charts. Each fills a holder of a given width, for a source, a browsing stream or the page.
"use strict";
const ROW = 22, HEAD = 32, MOST_OVERVIEW_ROWS = 12;

// A chart of named rows over time. Returns the top of each row too.
function rowsOverTime(holder, width, names, label, height = ROW) {
  const longest = Math.max(0, ...names.map((name) => name.length));
  const x = scale(extent(page.span, 0.01), [Math.min(LETTER * longest + 12, width / 3), width - 10]);
  const bottom = HEAD + height * names.length, ticks = timeTicks(x), top = (row) => HEAD + height * row;
  const svg = canvas(holder, width, bottom + 2, label);
  tickLabels(svg, x, ticks, 9);
  gridLines(svg, x, ticks, HEAD, bottom);
  names.forEach((name, row) =>
    add(svg, "text", { x: x.from - 6, y: top(row + 0.5), class: "end name", "data-tip": name }, short(name, x.from - 6)));
  return { svg, x, top };
}

function incidentBars(svg, x, incidents, top, height) {
  for (const each of incidents) {
    const link = add(svg, "g", { class: `bouts ${each.end === null ? "open" : ""}`, ...linkTo(each) });
    for (const bout of each.bouts) bar(link, x, bout, top, height, { rx: 1.5 });
  }
}

// A row for each of the sources that need attention most, and one for all the others.
function overview(holder, width) {
  const troubled = page.sources.filter((source) => source.incidents.length);
  const rowOf = (rank) => Math.min(rank, MOST_OVERVIEW_ROWS - 1);
  const names = troubled.slice(0, MOST_OVERVIEW_ROWS).map((source) => source.name);
  if (troubled.length > names.length) names[names.length - 1] = `${troubled.length - names.length + 1} others`;
  const { svg, x, top } = rowsOverTime(holder, width, names, "Incidents over time");
  troubled.forEach((source, rank) => bar(svg, x, source.span, top(rowOf(rank)) + 4, ROW - 8, { class: "lane", rx: 3 }));
  troubled.forEach((source, rank) => incidentBars(svg, x, incidentsOf(source), top(rowOf(rank)) + 4, ROW - 8));
}

// A sample of readings if there is one; otherwise each mode's usual range as a box.
function plane(holder, width, source) {
  const known = source.modes.filter((mode) => mode.fields.length);
  const names = source.plane?.names ?? known[0].fields.slice(0, 2).map((field) => field.name);
  const boxes = source.plane ? [] : known.map((mode) => [mode.id, ...[names[0], names[1]].map((name) => {
    const field = mode.fields.find((each) => each.name === name);
    return field ? field.usual ?? [field.value, field.value] : [0, 100 * mode.share];
  })]);
  const [across, up] = source.plane?.values ?? [1, 2].map((side) => boxes.flatMap((box) => box[side]));
  const height = 220, x = scale(extent(across, 0.05), [44, width - 10]);
  const BINS = 48, binOf = (value) => Math.floor((BINS * (x(value) - x.from)) / (x.to - x.from));
  const bins = up ? [] : [...grouped(across.keys(), (index) => binOf(across[index]))];
  const y = scale(up ? extent(up, 0.05) : [0, 1.05 * Math.max(...bins.map(([, list]) => list.length))], [height - 36, 20]);
  const svg = canvas(holder, width, height, "The modes"), ticks = numberTicks(x, Math.floor(width / 70));
  valueAxis(svg, x, y, numberTicks(y, 5));
  gridLines(svg, x, ticks, y.to, y.from);
  tickLabels(svg, x, ticks, y.from + 11);
  add(svg, "text", { x: (x.from + x.to) / 2, y: height - 8, class: "middle name" }, short(names[0], width - 50));
  add(svg, "text", { x: 0, y: 8, class: "name" }, short(names[1] ?? (up ? "share of time, %" : "readings in a sample"), width));
  const painted = (id) => ({ fill: colour(source, id), stroke: colour(source, id), "data-tip": caption(source, id) });
  for (const [id, [left, right], [low, high]] of boxes) {
    const size = { width: Math.max(x(right) - x(left), 2), height: Math.max(y(low) - y(high), 2) };
    add(svg, "rect", { x: x(left), y: y(high), ...size, "fill-opacity": 0.3, ...painted(id) });
  }
  const byMode = (indices) => byCluster(indices, source.plane.clusters);
  for (const [bin, indices] of bins) {
    let below = 0;
    for (const [id, { length }] of byMode(indices)) {
      const step = (x.to - x.from) / BINS, base = y(below);
      add(svg, "rect", { x: x.from + bin * step, y: y((below += length)), width: step - 2, height: base - y(below), ...painted(id) });
    }
  }
  if (!source.plane || !up) return;
  const dots = (indices) => indices.map((index) => [[x(across[index]), y(up[index])]]);
  for (const [id, indices] of byMode(across.keys())) strokes(svg, dots(indices), { ...painted(id), "stroke-width": 5, opacity: 0.7 });
  strokes(svg, dots(source.plane.flagged), { class: "anomalous", "stroke-width": 5 });
}

function membership(holder, width, stream) {
  const { svg, x, top } = rowsOverTime(holder, width, stream.clients.map((client) => client.name), "Groups over time", 20);
  stream.clients.forEach((client, row) => {
    const lane = add(svg, "g", { "data-client": client.name });
    for (const { start, end, group } of client.stays) {
      const tip = `${client.name} in ${caption(stream, group)}\nfrom ${when(start)}`;
      bar(lane, x, [start, end], top(row) + 1, 18, { class: "stay", fill: colour(stream, group), "data-group": group, "data-tip": tip });
      if (group !== NOISE && x(end) - x(start) > LETTER * String(group).length + 2) {
        add(lane, "text", { x: x((start + end) / 2), y: top(row + 0.5), class: "middle name" }, group);
      }
    }
    incidentBars(lane, x, incidentsOf(client), top(row) + 14, 5);
  });
}

function hierarchy(holder, width, stream) {
  // The tree may hold groups that are too new to have been announced.
  const pruned = (node) => {
    if (!node?.children) return modeOf(stream, node)?.alive ? [node] : [];
    const children = node.children.flatMap(pruned);
    return children.length > 1 ? [{ ...node, children }] : children;
  };
  const heights = (node) => (node.children ? [node.height, ...node.children.flatMap(heights)] : []);
  const trees = pruned(stream.hierarchy), [lowest, highest] = extent(trees.flatMap(heights));
  // Branches start just short of the first join, so that close joins can be told apart.
  const x = scale([Math.max(lowest - (highest - lowest) / 4, 0), highest], [80, width - 14]);
  const leaves = [], branches = [];
  function place(node) {
    if (!node.children) return [x.from, 18 * leaves.push(node) - 9];
    const tips = node.children.map(place), across = x(node.height), rows = tips.map(([, y]) => y);
    branches.push(...tips.map((tip) => [tip, [across, tip[1]]]), rows.map((y) => [across, y]));
    return [across, (rows[0] + rows[rows.length - 1]) / 2];
  }
  trees.forEach(place);
  const svg = canvas(holder, width, 18 * leaves.length + 22, "The hierarchy of groups");
  strokes(svg, branches, { class: "branch" });
  tickLabels(svg, x, numberTicks(x, 4), 18 * leaves.length + 12);
  leaves.forEach((id, row) => {
    add(svg, "circle", { cx: x.from, cy: 18 * row + 9, r: 5, fill: colour(stream, id) });
    add(svg, "text", { x: x.from - 10, y: 18 * row + 9, class: "end name" }, `group ${id}`);
  });
}

function groupLifelines(holder, width, stream) {
  const x = scale(extent(page.span, 0.01), [72, width - 10]), ticks = timeTicks(x);
  tickLabels(canvas(holder, width, HEAD, "Time"), x, ticks, 9);
  const svg = canvas(holder, width, lifelinesHeight(stream), "Lifelines of the groups");
  gridLines(svg, x, ticks, 0, lifelinesHeight(stream));
  lifelines(svg, x, { ...stream, span: page.span }, []);
  legend(holder, [[CHANGE_KEY, "change"]]);
}

// A level step for each horizon.
function quality(holder, width) {
  const { times, curves } = page.grades, height = 220, edges = [page.span[0], ...times];
  const x = scale(extent(edges), [44, width - 10]), ticks = timeTicks(x);
  const y = scale(extent([0, 1, ...curves.flatMap((curve) => curve.values)], 0.03), [height - HEAD, 4]);
  const svg = canvas(holder, width, height, "The measures over time");
  valueAxis(svg, x, y, numberTicks(y, 6));
  gridLines(svg, x, ticks, y.to, y.from);
  tickLabels(svg, x, ticks, y.from + 11);
  for (const { name, values, colour: stroke } of curves) {
    const steps = values.flatMap((value, index) => (value === null ? [] : [[index, index + 1].map((edge) => [x(edges[edge]), y(value)])]));
    strokes(svg, steps, { stroke, "stroke-width": 2.5, "data-tip": name });
  }
  legend(holder, curves.map((curve) => [curve.name, "dot", curve.colour]));
}
