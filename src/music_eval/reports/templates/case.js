// What opens under one case: findings, sound, drawings and every value.
const index = JSON.parse(byId("index").textContent);

function findingItem(found, player) {
  const timed = found.start_seconds !== undefined && player;
  return html("li", { class: found.severity === "notice" ? "muted" : found.severity },
    timed && html("button", { type: "button", "aria-label": `Hear ${found.code} at ${shown(found.start_seconds)} seconds`,
      onclick: () => player.seek(found.start_seconds, found) }, `▶ ${shown(found.start_seconds)} s`),
    html("strong", {}, `${found.source}:${found.code}`), " ", found.message);
}

function valuesOf(name, detail) {
  const own = Object.entries(detail.values).filter(([path]) => path.startsWith(`${name}.`));
  const isTable = (value) => Array.isArray(value) && value[0]?.constructor === Object;
  const plain = own.filter(([, value]) => !isTable(value)).map(([path, value]) => {
    const declared = index.declarations[path] || {};
    const why = detail.missing[path];
    return [path.slice(name.length + 1), why ? `missing: ${why}` : value, declared.unit || "", declared.meaning || ""];
  });
  return html("div", {}, tableOf(["Measure", "Value", "Unit", "Meaning"], plain),
    own.filter(([, value]) => isTable(value)).map(([path, rows]) => fold({}, path, () => {
      const columns = Object.keys(rows[0]);
      return html("div", {}, tableOf(columns, rows.map((row) => columns.map((key) => row[key]))),
        path in detail.cut && html("p", { class: "muted" }, `${detail.cut[path]} more row(s) are in report.json.`));
    })));
}

function caseDetail(row) {
  const stored = byId(`case-${row}`);
  if (!stored) {
    return html("div", { class: "detail" }, html("p", { class: "muted" },
      "This case's detail was left out to keep the page light; report.json has it."));
  }
  const detail = JSON.parse(stored.textContent), sound = new Player(detail), player = sound.side && sound;
  const marks = [...detail.findings.filter((found) => found.start_seconds !== undefined),
    ...detail.dropouts.map((gap) => ({ ...gap, severity: "faint", message: "silent gap" }))];
  const timed = detail.views.filter((view) => view.timeline);
  sound.axis = new Axis(timed, marks, player ? (seconds, found) => sound.seek(seconds, found) : null);
  const metrics = [...new Set(Object.keys(detail.values).map((path) => path.split(".")[0]))];
  return html("div", { class: "detail" },
    detail.prompt && html("p", { class: "muted" }, detail.prompt),
    html("ul", {}, detail.findings.map((found) => findingItem(found, player))),
    player && player.node,
    detail.views.map((view) => drawView(view, view.timeline ? sound.axis : undefined)),
    detail.views_left_out && html("p", { class: "muted" }, "Drawings were left out to keep the page light."),
    metrics.map((name) => fold({}, name, () => valuesOf(name, detail))));
}
