// What opens under one case of a run: its files, findings, sound, drawings and values.
const TAKE_NAMES = new Map([["audio", "Candidate"], ["reference", "Reference"]]);
const nameOf = (file) => TAKE_NAMES.get(file) ?? file;

function valuesOf(name, detail) {
  const own = Object.entries(detail.values).filter(([path]) => path.startsWith(`${name}.`));
  const isTable = (value) => Array.isArray(value) && value[0]?.constructor === Object;
  const plain = own.filter(([, value]) => !isTable(value)).map(([path, value]) => {
    const declared = index.declarations[path] || {}, why = detail.missing[path];
    return [measureName(path), why ? `missing: ${why}` : value, declared.unit || "", declared.meaning || ""];
  });
  return html("div", {}, tableOf(["Measure", "Value", "Unit", "Meaning"], plain),
    own.filter(([, value]) => isTable(value)).map(([path, rows]) => fold({}, titleOf(path), () => {
      const columns = Object.keys(rows[0]);
      return html("div", {}, tableOf(columns, rows.map((row) => columns.map((key) => row[key]))),
        path in detail.cut && html("p", { class: "muted" }, `${counted(detail.cut[path], "more row")} in report.json.`));
    })));
}

// Past the page's budget, a case has what the list knows of it.
function lightDetail(item) {
  const values = Object.keys(index.columns).map((path) => [path, columnOf(path)[item.row]]);
  return { values: Object.fromEntries(values.filter(([, value]) => !Number.isNaN(value))), missing: {}, cut: {},
    findings: item.findings, gaps: [], views: [], views_left_out: index.has_views };
}

function soundsOf(item) {
  const excerpts = JSON.parse(byId(`excerpts-${item.row}`)?.textContent ?? "{}");
  return new Map(item.files.filter((file) => file.length > 2).map(([address, , folder, name]) => [address, new Sound({
    links: folder === null ? [] : index.folders[folder].map((way) => way + name),
    problem: folder === null ? name : "",
    excerpts: excerpts[address],
  })]));
}

// Returns the node, and the players to stop when the case closes.
function caseDetail(item) {
  const detail = storedDetail(item) ?? lightDetail(item), sounds = soundsOf(item), players = [];
  const makePlayer = (takes, span) => players[players.push(new Player(takes, { ...span, advice: index.advice })) - 1];
  const switchPlayer = (view) => makePlayer(
    view.takes.map((take) => ({ label: nameOf(take.label), lag: take.lag_seconds, sound: sounds.get(take.file) ?? new Sound({ problem: "the case has no such file" }) })),
    { start: view.start_seconds ?? 0, end: view.end_seconds });
  // Where a metric has whole players of the thing under test, as of each stem, a player of all files would repeat them.
  const wholes = new Map(detail.views.filter((view) => view.kind === "switch" && view.start_seconds === null).map((view) => [view, switchPlayer(view)]));
  const [firstFile] = sounds.keys(), isCovered = [...wholes.keys()].some((view) => view.takes.some((take) => take.file === firstFile));
  const player = isCovered ? [...wholes.values()][0]
    : sounds.size > 0 && makePlayer([...sounds].map(([address, sound]) => ({ label: nameOf(address), sound })));
  const playerFor = (view) => wholes.get(view) ?? switchPlayer(view);
  const playerOf = (found) => [...wholes].find(([view]) => found.message.includes(`"${view.title}"`) || found.message.startsWith(`${view.title}.`))?.[1] ?? player;
  const marks = [...detail.gaps.map((gap) => ({ ...gap, severity: "faint", message: "silent gap" })), ...timedMarks(detail.findings)];
  const timeline = { axis: new Axis(detail.views.filter((view) => view.timeline), player || null), marks };
  const metrics = [...new Set(Object.keys(detail.values).map((path) => path.split(".")[0]))];
  // Without drawings, one metric's values are what the case was opened for, such as a model's reply.
  const showsValues = metrics.length === 1 && !index.has_views;
  const node = html("div", { class: "detail" },
    factList([["prompt", item.prompt], ["labels", item.labels.join(" · ")],
      ...item.files.map(([address, written]) => [address, written ?? "given from Python"])]),
    html("ul", { class: "findings" }, detail.findings.map((found) => findingItem(found, playerOf(found)))),
    !isCovered && player && player.node,
    detail.views.map((view) => drawView(view, view.timeline ? timeline : { player, playerFor })),
    detail.views_left_out && html("p", { class: "muted" }, "To keep the page light, only the worst cases have drawings."),
    metrics.map((name) => fold({ open: showsValues }, `Values of ${name}`, () => valuesOf(name, detail))));
  return { node, players };
}
