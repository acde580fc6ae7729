// Draws the generic views. Nothing here knows a metric.
const MARK_HANDLE_PIXELS = 7;
// A longer mark would tint most of the drawing, so like a notice it shows only its handle.
const WIDEST_TINTED_SHARE = 0.4;
const SERIES_TONES = ["plain", "warn", "good", "red", "blue", "faint"];
const SHADES = [[12, 8, 38], [84, 20, 110], [184, 55, 95], [247, 140, 40], [252, 245, 170]];
const LETTER_PIXELS = 6.5;
const IMAGE_PIXELS = 200;
const MARGIN = { left: 52, right: 12, top: 6, bottom: 20 };
const toneOf = (tone) => (tone === "muted" ? "faint" : tone);

function extent(...columns) {
  let low = Infinity, high = -Infinity;
  for (const column of columns) for (const value of column || []) {
    if (value !== null && value !== undefined) { low = Math.min(low, value); high = Math.max(high, value); }
  }
  if (low > high) return [0, 1];
  return low < high ? [low, high] : [low - 0.5, high + 0.5];
}
const padded = ([low, high], share = 0.05) => [low - share * (high - low), high + share * (high - low)];
const scale = ([low, high], from, to) => (value) => from + ((value - low) / (high - low)) * (to - from);

// Fewer than two ticks give no scale, so even a narrow drawing gets room for that many.
function ticks([low, high], most) {
  const rough = (high - low) / Math.max(most, 5), unit = 10 ** Math.floor(Math.log10(rough));
  const step = unit * [1, 2, 5, 10].find((factor) => unit * factor >= rough);
  const first = Math.ceil(low / step), count = Math.floor(high / step + 1e-9) - first + 1;
  return Array.from({ length: Math.min(count, 40) || 0 }, (_, at) => Number(((first + at) * step).toPrecision(10)));
}

// Four digits would give the ticks of a narrow range all the same text.
const tickText = (at) => (Math.abs(at) < 1e-4 ? shown(at) : String(at));

const linesOf = (view) => view.series ?? [];
const seriesTone = (position) => SERIES_TONES[position % SERIES_TONES.length];

function xExtent(view) {
  if (view.kind === "image") return view.x_range;
  if (view.kind === "lanes") return padded(extent(...view.spans.flatMap((s) => [s.start, s.end]), ...linesOf(view).map((s) => s.x)), 0.005);
  const range = extent(...view.series.map((series) => series.x));
  const bars = view.series.some((series) => series.style === "bars");
  return view.timeline ? range : padded(range, bars ? 0.12 : 0.03);
}

// The x range that several drawings share, with their zoom, finding marks and playhead.
class Axis {
  constructor(views, players = []) {
    this.whole = this.range = extent(...views.map(xExtent));
    Object.assign(this, { plots: [], time: null });
    for (const player of players) player.listeners.push((seconds) => this.playAt(seconds));
  }
  show(centre, width) {
    const [low, high] = this.whole;
    width = Math.min(Math.max(width, (high - low) / 4096), high - low);
    const start = Math.min(Math.max(centre - width / 2, low), high - width);
    this.range = [start, start + width];
    this.plots.forEach((plot) => plot.redraw());
  }
  move(shift, factor) {
    const [low, high] = this.range, inView = factor < 1 && this.time > low && this.time < high;
    this.show((inView ? this.time : (low + high) / 2) + shift * (high - low), factor * (high - low));
  }
  playAt(time) {
    this.time = time;
    this.plots.forEach((plot) => plot.placePlayhead());
  }
}

function runsOf(series, ...columns) {
  const runs = [[]];
  series.x.forEach((x, at) => {
    if (x !== null && columns.every((column) => column[at] !== null)) runs.at(-1).push(at);
    else runs.push([]);
  });
  return runs.filter((run) => run.length);
}

function paintCurve(view, x, y) {
  const bars = linesOf(view).filter((series) => series.style === "bars");
  return linesOf(view).map((series, position) => {
    const tone = seriesTone(position), parts = [], isLine = ["line", "dashed"].includes(series.style);
    const points = (run, column) => run.map((at) => `${x(series.x[at]).toFixed(1)},${y(column[at]).toFixed(1)}`);
    for (const run of series.low ? runsOf(series, series.low, series.high) : []) {
      const outline = [...points(run, series.high), ...points(run, series.low).reverse()];
      parts.push(svg("polygon", { class: series.y ? "band" : "band solid", points: outline.join(" ") }));
    }
    for (const run of series.y ? runsOf(series, series.y) : []) {
      if (isLine || series.style === "line+points") parts.push(svg("polyline", { class: series.style === "dashed" ? "line dashed" : "line", points: points(run, series.y).join(" ") }));
      if (isLine && run.length > 1) continue;
      const slot = series.x.length > 1 ? 0.8 * (x(series.x[1]) - x(series.x[0])) : 40, width = slot / bars.length;
      for (const at of run) {
        const left = x(series.x[at]), top = y(series.y[at]), tip = svg("title", {}, `${view.x_names?.[series.x[at]] ?? shown(series.x[at])}: ${shown(series.y[at])}`);
        parts.push(series.style === "bars"
          ? svg("rect", { class: "fill", x: left - slot / 2 + bars.indexOf(series) * width, width, y: Math.min(top, y(0)), height: Math.abs(y(0) - top) }, tip)
          : svg("circle", { class: "fill", cx: left, cy: top, r: 3 }, tip));
      }
    }
    return svg("g", { class: tone }, parts);
  });
}

function pictureOf({ rows, columns, bytes }) {
  const canvas = html("canvas", { width: columns, height: rows }), context = canvas.getContext("2d");
  const picture = context.createImageData(columns, rows);
  bytesOf(bytes).forEach((shade, at) => {
    const place = (shade / 256) * (SHADES.length - 1), below = Math.floor(place);
    const colour = SHADES[below].map((part, c) => part + (place - below) * (SHADES[below + 1][c] - part));
    picture.data.set([...colour, 255], 4 * ((rows - 1 - Math.floor(at / columns)) * columns + (at % columns)));
  });
  context.putImageData(picture, 0, 0);
  return canvas.toDataURL();
}

function paintImage(view, x, _, height) {
  view.picture ??= pictureOf(view.values);
  const [left, right] = view.x_range.map(x);
  return svg("image", { href: view.picture, x: left, width: right - left, y: MARGIN.top, height, preserveAspectRatio: "none" });
}

function paintLanes(view, x, y, height, [low, high]) {
  const thick = Math.max(2, Math.min(16, 0.8 * Math.abs(y(1) - y(0))));
  const rules = view.rules.filter((at) => at >= low && at <= high);
  const grid = rules.length > 400 ? "" : rules.map((at) => `M${x(at).toFixed(1)} ${MARGIN.top}v${height}`).join("");
  return [svg("path", { class: "grid", d: grid }), view.spans.map((spans) => {
    const boxes = spans.start.map((start, at) => {
      if (spans.end[at] < low || start > high) return "";
      const width = Math.max(x(spans.end[at]) - x(start), 2).toFixed(1);
      return `M${(x(start) - 1).toFixed(1)} ${(y(spans.lane[at]) - thick / 2).toFixed(1)}h${width}v${thick}h-${width}z`;
    });
    const labels = (spans.labels ?? []).map((text, at) => {
      const from = x(Math.max(spans.start[at], low)), fits = x(Math.min(spans.end[at], high)) - from > LETTER_PIXELS * text.length + 2;
      return fits && svg("text", { class: "label", x: from + 2, y: y(spans.lane[at]) + 4 }, text);
    });
    const look = spans.style === "outline" ? "outline" : labels.length ? "labelled" : "solid";
    return [svg("path", { class: `boxes ${look} ${toneOf(spans.tone)}`, d: boxes.join("") }), labels];
  }).flat(2), paintCurve(view, x, y)];
}

// Returns the height in pixels, the y range, and its (value, text) ticks.
function yAxis(view) {
  const numbered = (range, count) => ticks(range, count).map((at) => [at, tickText(at)]);
  if (view.kind === "image") {
    if (!view.y_log) return [IMAGE_PIXELS, view.y_range, numbered(view.y_range, 4)];
    const [low, high] = view.y_range, steps = [1, 2, 3, 4].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));
    return [IMAGE_PIXELS, view.y_range.map(Math.log10), steps.filter((at) => at > low && at < high).map((at) => [Math.log10(at), shown(at)])];
  }
  if (view.kind === "lanes" && view.lane_names.length) {
    const count = view.lane_names.length;
    return [20 * count + 10, [count - 0.4, -0.6], view.lane_names.map((name, at) => [at, name])];
  }
  if (view.kind === "lanes") {
    const [low, high] = extent(...view.spans.map((spans) => spans.lane), ...linesOf(view).map((s) => s.y));
    return [240, [low - 1, high + 1], numbered([low - 1, high + 1], 7).filter(([at]) => Number.isInteger(at))];
  }
  const columns = view.series.flatMap((s) => [s.y, s.low, s.high, s.style === "bars" ? [0] : []]);
  const range = view.y_range || padded(extent(...columns));
  return view.timeline ? [90, range, numbered(range, 4)] : [170, range, numbered(range, 5)];
}

function caption(view, axis) {
  const boxes = view.spans?.filter((s) => s.start.length).map((s) => [s.name, `${toneOf(s.tone)} ${s.style ?? ""}`]) ?? [];
  const lines = boxes.length + linesOf(view).length > 1 ? linesOf(view).map((s, at) => [s.name, `${seriesTone(at)} ${s.style}`]) : [];
  const named = [...boxes, ...lines];
  const steps = [["−", "Zoom out", 0, 2], ["+", "Zoom in", 0, 0.5], ["←", "Earlier", -0.6, 1], ["→", "Later", 0.6, 1]];
  const zooms = axis && (view.kind === "lanes" || (view.timeline && !axis.plots.length));
  return html("figcaption", {}, html("strong", {}, view.title),
    html("span", { class: "muted" }, [view.y_label, (zooms || !view.timeline) && view.x_label].filter(Boolean).join(" against ")),
    named.map(([name, tone]) => html("span", { class: `key ${tone}` }, name)),
    zooms && html("span", { class: "zoom" }, steps.map(([sign, label, shift, factor]) =>
      html("button", { type: "button", "aria-label": label, onclick: () => axis.move(shift, factor) }, sign))));
}

// The file of the series that passes nearest to a point, of those that name one.
function fileNear(view, seconds, distanceFrom) {
  const distance = ({ x, y }) => {
    const at = x.reduce((best, value, place) => (Math.abs(value - seconds) < Math.abs(x[best] - seconds) ? place : best), 0);
    return (y?.[at] ?? null) === null ? Number.MAX_VALUE : distanceFrom(y[at]);
  };
  return linesOf(view).filter((series) => series.file).sort((a, b) => distance(a) - distance(b))[0]?.file;
}

// So that a mark of the whole clip does not hide the others' handles.
const widthOf = (found) => (found.start_seconds === undefined ? Number.MAX_VALUE : found.end_seconds - found.start_seconds);
const widestFirst = (a, b) => widthOf(b) - widthOf(a);

let clipCount = 0;
// `marks` are findings. `hearing` gives the player and take of a file, by default of the thing under test.
function drawPlot(view, { axis = new Axis([view]), marks = [], hearing = () => ({}) } = {}) {
  const [height, range, yTicks] = yAxis(view), bottom = MARGIN.top + height, clip = `clip-${clipCount++}`;
  const canvas = svg("svg", { height: bottom + MARGIN.bottom, role: "img", "aria-label": view.title, class: view.timeline && hearing().player && "playable" });
  const playhead = svg("line", { class: "playhead", y1: MARGIN.top, y2: bottom });
  const y = scale(range, bottom, MARGIN.top), paint = { curve: paintCurve, image: paintImage, lanes: paintLanes }[view.kind];
  const left = Math.min(150, Math.max(MARGIN.left, ...(view.lane_names || []).map((name) => LETTER_PIXELS * name.length + 10)));
  let x = () => -9, right = 0;
  const placePlayhead = () => ["x1", "x2"].forEach((end) => playhead.setAttribute(end, axis.time === null ? -9 : x(axis.time)));
  const hasHertz = view.kind === "image" && view.y_label === "Hz";
  const drawnMarks = (view.marks ?? []).map((drawn) => ({
    start_seconds: drawn.start, end_seconds: drawn.end, message: drawn.text, severity: toneOf(drawn.tone), listen_file: drawn.file, isDrawn: true }));
  // A frame around a band, which leaves the sound itself visible.
  function frame(box, band) {
    const [lower, upper] = band.map((hz) => y(view.y_log ? Math.log10(Math.max(hz, 1)) : hz));
    return svg("rect", { class: "frame", ...box, y: upper - 4, height: lower - upper + 8 });
  }
  function mark(found) {
    const bands = (hasHertz && found.bands_hz) || [], { start_seconds: start = axis.whole[0], end_seconds: end = axis.whole[1] } = found;
    if (found.start_seconds === undefined && !bands.length) return null;
    const isWide = end - start > WIDEST_TINTED_SHARE * (axis.whole[1] - axis.whole[0]);
    const isTinted = found.isDrawn || (!isWide && !bands.length && found.severity !== "notice");
    const box = { x: x(start), width: Math.max(3, x(end) - x(start)) };
    const hear = (event) => {
      const { player, take } = hearing(found.listen_file);
      event.stopPropagation();
      player?.hear(Math.max(0, start), take);
    };
    return svg("g", { class: found.severity }, bands.map((band) => frame(box, band)),
      isTinted && svg("rect", { class: "mark", ...box, y: MARGIN.top, height }),
      svg("rect", { class: "handle", ...box, y: 0, height: MARK_HANDLE_PIXELS, onclick: hear }, svg("title", {}, found.message)));
  }
  const isStepped = !view.timeline && view.kind === "curve" && view.series.every((series) => series.x.every(Number.isInteger));
  const xTicks = () => (view.x_names?.length ? view.x_names.map((name, at) => [at, name])
    : ticks(axis.range, (right - left) / 80).filter((at) => !isStepped || Number.isInteger(at)).map((at) => [at, String(at)]));
  function redraw() {
    right = canvas.clientWidth - MARGIN.right;
    if (right <= left) return;
    x = scale(axis.range, left, right);
    canvas.replaceChildren();
    fill(canvas, {}, [
      svg("clipPath", { id: clip }, svg("rect", { x: left, y: 0, width: right - left, height: bottom + 3 })),
      yTicks.map(([at, text]) => [svg("line", { class: "grid", x1: left, x2: right, y1: y(at), y2: y(at) }),
        svg("text", { x: left - 6, y: y(at) + 4, "text-anchor": "end" }, text)]),
      xTicks().map(([at, text]) => svg("text", { x: x(at), y: bottom + 15, "text-anchor": "middle" }, text)),
      svg("g", { "clip-path": `url(#${clip})` }, paint(view, x, y, height, axis.range), [...drawnMarks, ...marks].sort(widestFirst).map(mark), playhead)]);
    placePlayhead();
  }
  canvas.addEventListener("click", (event) => {
    const edges = canvas.getBoundingClientRect(), seconds = scale([left, right], ...axis.range)(event.clientX - edges.left);
    if (!view.timeline || seconds < axis.range[0]) return;
    const { player, take } = hearing(fileNear(view, seconds, (value) => Math.abs(y(value) - (event.clientY - edges.top))));
    player?.play(Math.max(0, seconds), { take });
  });
  const figure = html("figure", {}, caption(view, axis), canvas);
  axis.plots.push({ redraw, placePlayhead });
  new ResizeObserver(redraw).observe(figure);
  return figure;
}

const percent = (range) => (value) => `${scale(range, 0, 100)(value).toFixed(2)}%`;
const axisRow = (range) => [html("span"), svg("svg", { height: 16 }, ticks(range, 5).map((at) =>
  svg("text", { x: percent(range)(at), y: 12, "text-anchor": "middle" }, tickText(at)))), html("span")];

// A number down to the first digit of its interval's half-width, as the tables write it.
function supported(value, { low, high }) {
  const margin = (high - low) / 2, largest = Math.max(...[value, low, high].map(Math.abs));
  if (!value || !(margin > 0)) return shown(value);
  const magnitude = (number) => Math.floor(Math.log10(Math.abs(number)));
  const decimals = Math.min(Math.max(-magnitude(margin), 1 - magnitude(largest)), Math.max(0, 3 - magnitude(value)));
  const near = Math.round(value * 10 ** decimals) / 10 ** decimals + 0;
  return decimals > 0 && decimals <= 6 ? near.toFixed(decimals) : shown(near);
}

function drawEstimates(view) {
  const rangeOf = (rows) => padded(extent([view.reference], ...rows.map((r) => [r.value, r.low, r.high, ...(r.band || [])])));
  const shared = view.shared_axis && rangeOf(view.rows);
  const rows = view.rows.map((row) => {
    const range = shared || rangeOf([row]), x = percent(range), hasInterval = row.low !== null && row.high !== null;
    const strip = svg("svg", { height: 20, class: toneOf(row.tone), "aria-hidden": "true" },
      svg("line", { class: "grid", x1: 0, x2: "100%", y1: 10, y2: 10 }),
      row.band && svg("rect", { class: "band faint", x: x(row.band[0]), width: x(range[0] + row.band[1] - row.band[0]), y: 2, height: 16 }),
      view.reference !== null && svg("line", { class: "reference", x1: x(view.reference), x2: x(view.reference), y1: -1, y2: 21 }),
      hasInterval && svg("line", { class: "line", x1: x(row.low), x2: x(row.high), y1: 10, y2: 10 }),
      row.value !== null && svg("circle", { class: "fill", cx: x(row.value), cy: 10, r: 4.5 }));
    const figure = (value) => (hasInterval ? supported(value, row) : shown(value));
    const text = figure(row.value) + (hasInterval && row.low < row.high ? ` (${figure(row.low)} to ${figure(row.high)})` : "");
    return [html("span", { class: "name" }, wrapped(row.label)), strip, html("span", { class: "figure" }, text, " ", html("span", { class: "muted" }, row.note))];
  });
  return html("figure", {}, caption(view), html("div", { class: "estimates" }, rows, shared && axisRow(shared)));
}

function drawHeatMap(view) {
  const cells = new Map(view.cells.map((cell) => [`${cell.row} ${cell.column}`, cell]));
  const detail = html("div", { class: "heat-detail", hidden: "" });
  const open = (cell) => {
    detail.hidden = false;
    detail.replaceChildren(drawPlot(cell.detail), html("button", { type: "button", onclick: () => (detail.hidden = true) }, "Close"));
  };
  const box = (cell, name) => html("td", {}, cell && html("button", {
    type: "button", class: toneOf(cell.tone), style: `--shade: ${Math.round(8 + 50 * Math.abs(cell.value ?? 0))}%`,
    "aria-label": `${name}: ${cell.text}`, title: name, onclick: () => cell.detail && open(cell),
  }, cell.text));
  const body = view.rows.map((row, r) => html("tr", {}, html("th", { scope: "row" }, wrapped(row)),
    view.columns.map((column, c) => box(cells.get(`${r} ${c}`), `${row}, ${column}`))));
  return html("figure", {}, caption(view), html("div", { class: "scroll" }, html("table", { class: "heat" },
    html("thead", {}, html("tr", {}, html("td"), view.columns.map((name) => html("th", { scope: "col" }, name)))),
    html("tbody", {}, body))), detail);
}

// These scripts write no space between words.
const UNSPACED = /^[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}ー]+$/u;

// Marks the line that is being sung, and keeps it in sight without moving the page.
function followLines(view, holder, player, take) {
  let current = null;
  player.listeners.push((seconds) => {
    const isSung = (line) => line.start_seconds !== null && line.start_seconds <= seconds + 0.01 && line.pairs.some(([, found]) => found);
    const at = player.heard === take ? view.lines.findLastIndex(isSung) : -1;
    const node = seconds < (view.lines[at]?.end_seconds ?? Infinity) ? holder.children[at] : undefined;
    if (node === current) return;
    current?.removeAttribute("aria-current");
    current = node;
    node?.setAttribute("aria-current", "true");
    if (node && (node.offsetTop < holder.scrollTop || node.offsetTop + node.offsetHeight > holder.scrollTop + holder.clientHeight)) {
      holder.scrollTop = node.offsetTop - holder.clientHeight / 3;
    }
  });
}

function drawAlignment(view, { hearing } = {}) {
  const { player, take } = hearing?.() ?? {};
  const kindOf = (expected, found) => (expected === found ? "same" : !found ? "omitted" : !expected ? "added" : "replaced");
  const token = ([expected, found]) => {
    const kind = kindOf(expected, found);
    return kind === "same" ? html("span", { class: "token" }, expected) : html("span", { class: `token ${kind}`, title: kind },
      html("del", {}, expected || "\u00a0"), html("ins", {}, found || "\u00a0"));
  };
  const line = (sung) => html("div", { class: "aligned-line" },
    html("span", {}, player && sung.start_seconds !== null && player.button(sung.start_seconds, "this line", { take, until: sung.end_seconds, leadIn: 0 })),
    html("span", { class: "tokens", dir: "auto" }, sung.pairs.map((pair, at) => [
      token(pair), ![pair, sung.pairs[at + 1] ?? pair].every(([expected, found]) => UNSPACED.test(expected || found)) && " "])));
  const lines = html("div", { class: "aligned" }, view.lines.map(line));
  if (player) followLines(view, lines, player, take);
  return html("figure", {}, html("figcaption", {}, html("strong", {}, view.title),
    html("span", { class: "muted" }, `where they differ: ${view.expected_label} above, ${view.found_label} below`),
    [["warn", "replaced"], ["bad", "omitted"], ["plain", "added"]].map(([tone, name]) => html("span", { class: `key ${tone}` }, name))),
    lines);
}

// Only a case can make players, so elsewhere a switch is left out.
function drawSwitch(view, { playerFor } = {}) {
  const span = view.start_seconds === null ? "" : `from ${view.start_seconds.toFixed(1)} s${view.end_seconds === null ? "" : ` to ${view.end_seconds.toFixed(1)} s`}`;
  return html("figure", { hidden: !playerFor && "" },
    html("figcaption", {}, html("strong", {}, view.title), html("span", { class: "muted" }, span)), playerFor?.(view).node);
}

const DRAWERS = { estimates: drawEstimates, heatmap: drawHeatMap, alignment: drawAlignment, switch: drawSwitch };
const drawView = (view, setting) => (DRAWERS[view.kind] || drawPlot)(view, setting);
for (const holder of document.querySelectorAll(".view")) holder.append(drawView(JSON.parse(holder.textContent)));
