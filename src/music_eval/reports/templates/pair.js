// What opens under one case of a comparison: both clips, their timelines, and what moved.
const MEASURES_UNFOLDED = 5;
const MOST_FILES_NAMED = 3;

// A notice that both clips have says nothing of the change.
const isNews = (found) => found.change || found.severity !== "notice";

function changeTable(changes) {
  const change = (delta) => html("span", { class: "whole" }, delta === null ? "–" : signed(delta));
  return tableOf(["Measure", "Baseline", "Candidate", "Change", "Unit", "Meaning"], changes.map(([path, before, after, delta]) =>
    [measureName(path), before, after ?? "missing", change(delta), index.declarations[path].unit, index.declarations[path].meaning]));
}

const fileNames = (files) => (files.length > MOST_FILES_NAMED ? [files[0], counted(files.length - 1, "more file")] : files);

function caseDetail(item) {
  const { sides, changes, more_changes } = storedDetail(item);
  const takesOf = (part) => sides.flatMap((side) => side.sounds.filter((sound) => sound.part === part)
    .map((sound) => ({ label: sound.label, sound: new Sound(sound), side })));
  const takes = takesOf(""), players = [];
  const makePlayer = (own, settings) => players[players.push(new Player(own, settings)) - 1];
  const otherParts = [...new Set(sides.flatMap((side) => side.sounds.map((sound) => sound.part)))].filter(Boolean);
  const takeOf = (side) => (side.sounds.length ? takes.findIndex((take) => take.side === side) : undefined);
  const player = takes.length > 0 && makePlayer(takes, { heard: takeOf(sides.at(-1)) ?? 0, advice: index.advice });
  const axis = new Axis(sides.flatMap((side) => side.views), player || null);
  const shownSide = (side) => html("div", { class: "side" },
    html("h3", {}, side.role, " ", html("span", { class: "muted" }, [side.name, ...fileNames(side.files)].join(" · "))),
    html("ul", { class: "findings" }, side.findings.filter(isNews).map((found) => findingItem(found, side.sounds.length > 0 && player, takeOf(side)))),
    side.views.map((view) => drawView(view, { axis, marks: timedMarks(side.findings.filter(isNews)), take: takeOf(side) })));
  const rest = changes.slice(MEASURES_UNFOLDED);
  const node = html("div", { class: "detail" },
    factList([["prompt", item.prompt], ["labels", item.labels.join(" · ")]]),
    player && player.node,
    sides.map(shownSide),
    otherParts.map((part) => fold({}, `Hear ${part}`, () => makePlayer(takesOf(part)).node)),
    changes.length > 0 && changeTable(changes.slice(0, MEASURES_UNFOLDED)),
    rest.length > 0 && fold({}, `${counted(rest.length + more_changes, "more measure")} moved`, () => html("div", {}, changeTable(rest),
      more_changes > 0 && html("p", { class: "muted" }, `The two runs' reports have the other ${more_changes}.`))));
  return { node, players };
}
