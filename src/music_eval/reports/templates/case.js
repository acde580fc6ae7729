// What opens under one case of a run: its files, findings, sound, drawings and values.
const TAKE_NAMES = new Map([["audio", "Candidate"], ["reference", "Reference"]]);
const nameOf = (file) => TAKE_NAMES.get(file) ?? file;
const MOST_PATHS_SHOWN = 3;
const addressOf = (file) => (typeof file === "string" ? file : `outside:${file.sha256}`);
const isOutside = (address) => address.startsWith("outside:");

function valuesOf(name, detail) {
  const values = Object.entries(detail.values).filter(([path]) => path.startsWith(`${name}.`));
  const isTable = (value) => Array.isArray(value) && value[0]?.constructor === Object;
  const plain = values.filter(([, value]) => !isTable(value)).map(([path, value]) => {
    const declared = index.declarations[path] || {}, why = detail.missing[path];
    const kept = path in detail.cut ? `${shown(value)} and ${detail.cut[path]} more in report.json` : value;
    return [measureName(path), why ? `missing: ${why}` : kept, declared.unit || "", declared.meaning || ""];
  });
  return html("div", {}, tableOf(["Measure", "Value", "Unit", "Meaning"], plain),
    values.filter(([, value]) => isTable(value)).map(([path, rows]) => fold({}, titleOf(path), () => {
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
  return new Map(item.files.filter((file) => file.length > 2).map(([address, , ...place]) => [address, new Sound(place, excerpts[address])]));
}

// Returns the facts to show, and a fold for the paths of a case that has many, such as a song's stems.
function factsOf(item) {
  const paths = item.files.filter(([address]) => !isOutside(address)).map(([address, written]) => [address, written ?? "no file"]);
  const isFolded = paths.length > MOST_PATHS_SHOWN;
  return [factList([["prompt", item.prompt], ["labels", item.labels.join(" · ")], ...(isFolded ? [] : paths)]),
    isFolded && fold({}, counted(paths.length, "file"), () => factList(paths))];
}

// Returns the node, and the players to stop when the case closes.
function caseDetail(item) {
  const detail = storedDetail(item) ?? lightDetail(item), sounds = soundsOf(item), players = [];
  const makePlayer = (takes, span) => players[players.push(new Player(takes, span)) - 1];
  const voiceOf = ({ file, lag_seconds: lag, stretch }) =>
    ({ file: addressOf(file), sound: sounds.get(addressOf(file)) ?? new Sound([null, "the case has no such file"]), lag, stretch });
  const switchPlayer = (view) => makePlayer(
    view.takes.map((take) => ({ label: nameOf(take.label), voices: [take, ...(take.along ?? [])].map(voiceOf) })),
    { start: view.start_seconds ?? 0, end: view.end_seconds });
  const wholes = new Map(detail.views.filter((view) => view.kind === "switch" && view.start_seconds === null).map((view) => [view, switchPlayer(view)]));
  // Where a metric has a whole player for each part, as for each stem, a player of all files would repeat them.
  const files = [...sounds.keys()].filter((file) => !isOutside(file));
  const isSwitched = (file) => [...wholes.values()].some((player) => player.takeOf(file) >= 0);
  const isCovered = !files.length || (files[0] !== "audio" && isSwitched(files[0]));
  const allFiles = !isCovered && makePlayer(files.map((file) => ({ label: nameOf(file), voices: [voiceOf({ file })] })));
  const onClock = [allFiles, ...wholes.values()].filter(Boolean);
  const hearing = (file) => {
    const wanted = [file, files[0]].find((address) => onClock.some((player) => player.takeOf(address) >= 0));
    const player = onClock.find((each) => each.takeOf(wanted) >= 0);
    return player ? { player, take: player.takeOf(wanted) } : {};
  };
  const marks = [...detail.gaps.map((gap) => ({ ...gap, severity: "faint", message: "silent gap" })), ...detail.findings];
  const timeline = { axis: new Axis(detail.views.filter((view) => view.timeline), onClock), marks, hearing };
  const playerFor = (view) => wholes.get(view) ?? switchPlayer(view);
  const metrics = [...new Set(Object.keys(detail.values).map((path) => path.split(".")[0]))];
  // Without drawings, one metric's values are what the case was opened for, such as a model's reply.
  const showsValues = metrics.length === 1 && !index.has_views;
  const [facts, paths] = factsOf(item);
  const node = html("div", { class: "detail" }, facts,
    html("ul", { class: "findings" }, detail.findings.map((found) => findingItem(found, hearing(found.listen_file)))),
    allFiles && allFiles.node,
    detail.views.map((view) => drawView(view, view.timeline ? timeline : { hearing, playerFor })),
    detail.views_left_out && html("p", { class: "muted" }, "To keep the page light, only the worst cases have drawings."),
    metrics.map((name) => fold({ open: showsValues }, `Values of ${name}`, () => valuesOf(name, detail))), paths);
  return { node, players: [...new Set([...onClock, ...players])] };
}
