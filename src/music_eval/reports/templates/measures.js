// One measure's distribution, over the run and for each value of a label.
const MOST_DOTS = 250;
const MOST_GROUPS = 60;

function strip(name, rows, values, range) {
  const known = rows.filter((row) => !Number.isNaN(values[row])).sort((a, b) => values[a] - values[b]);
  if (!known.length) return [];
  const x = percent(range), at = (share) => {
    const place = share * (known.length - 1);
    return values[known[Math.floor(place)]] + (place % 1) * (values[known[Math.ceil(place)]] - values[known[Math.floor(place)]]);
  };
  const step = Math.ceil(known.length / MOST_DOTS);
  const dots = known.filter((_, place) => place % step === 0 || place === known.length - 1).map((row) => svg("circle", {
    class: `fill ${cases[row].status === "fail" ? "bad" : "plain"}`, cx: x(values[row]), cy: 6 + ((row * 7919) % 17), r: 3, opacity: 0.65,
    onclick: () => (location.hash = address.ofCase(cases[row].id)),
  }, svg("title", {}, `${cases[row].id}: ${shown(values[row])}`)));
  return [html("span", { class: "name" }, name), svg("svg", { height: 28, role: "img", "aria-label": name },
    svg("rect", { class: "band faint", x: x(at(0.25)), width: x(range[0] + at(0.75) - at(0.25)), y: 1, height: 26 }),
    dots, svg("line", { class: "playhead", x1: x(at(0.5)), x2: x(at(0.5)), y1: 1, y2: 27 })),
    html("span", { class: "figure" }, `median ${shown(at(0.5))}, n = ${known.length}`)];
}

function showDistribution() {
  const path = byId("measure").value, declared = index.declarations[path], values = columnOf(path);
  const range = padded(extent(values.filter(Number.isFinite)));
  const groups = index.groups[byId("dimension").value]?.[1] ?? [];
  const everyone = cases.map((item) => item.row), labelled = new Set(groups.flatMap(([, rows]) => rows));
  const unlabelled = groups.length ? everyone.filter((row) => !labelled.has(row)) : [];
  const rows = [[`all ${index.noun}s`, everyone], ...groups.slice(0, MOST_GROUPS), ["(no label)", unlabelled]];
  const facts = [declared.unit && `Unit: ${declared.unit}.`, declared.direction !== "neither" && `Better when ${declared.direction}.`,
    declared.caveat && `Caveat: ${declared.caveat}.`, "Bars show the median and the middle half; red dots are failing cases, and a dot opens its case.",
    groups.length > MOST_GROUPS && `The first ${MOST_GROUPS} of ${groups.length} values are shown.`];
  byId("distribution").replaceChildren(html("p", {}, declared.meaning), html("p", { class: "muted" }, facts.filter(Boolean).join(" ")),
    html("div", { class: "estimates" }, rows.map(([name, group]) => strip(name, group, values, range)), axisRow(range)));
}

offer("measure", measureOptions);
offer("dimension", [...index.groups.map(([name], at) => [at, name]), ["", "none"]]);
byId("measures").hidden = byId("to-measures").hidden = !byId("measure").value;
byId("measures").addEventListener("input", showDistribution);
if (byId("measure").value) showDistribution();
