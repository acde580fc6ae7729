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
  const soundsOf = (part) => sides.flatMap((side) => side.sounds.filter((sound) => sound.part === part));
  const takesOf = (part) => soundsOf(part).map(({ label, file, place, excerpts }) => ({ label, voices: [{ file, sound: new Sound(place, excerpts) }] }));
  const takes = takesOf(""), players = [];
  const makePlayer = (itsTakes, settings) => players[players.push(new Player(itsTakes, settings)) - 1];
  const otherParts = [...new Set(sides.flatMap((side) => side.sounds.map((sound) => sound.part)))].filter(Boolean);
  const player = takes.length > 0 && makePlayer(takes, { heard: Math.max(0, soundsOf("").indexOf(sides.at(-1).sounds[0])) });
  const axis = new Axis(sides.flatMap((side) => side.views.filter((view) => view.timeline)), player ? [player] : []);
  const partPlayers = new Map(), playerOfPart = (part) => partPlayers.get(part) ?? partPlayers.set(part, makePlayer(takesOf(part))).get(part);
  const folds = new Map(otherParts.map((part) => [part, fold({}, `Hear ${part}`, () => playerOfPart(part).node)]));
  const hearingOn = (side) => (file) => {
    const sound = side.sounds.find((each) => each.file === file) ?? side.sounds[0];
    if (!sound) return {};
    if (sound.part) folds.get(sound.part).open = true;
    return { player: sound.part ? playerOfPart(sound.part) : player, take: soundsOf(sound.part).indexOf(sound) };
  };
  const shownSide = (side) => {
    const hearing = hearingOn(side), marks = side.findings.filter(isNews);
    return html("div", { class: "side" },
      html("h3", {}, side.role, " ", html("span", { class: "muted" }, [side.name, ...fileNames(side.files)].join(" · "))),
      html("ul", { class: "findings" }, marks.map((found) => findingItem(found, hearing(found.listen_file)))),
      side.views.map((view) => drawView(view, view.timeline ? { axis, marks, hearing } : { hearing })));
  };
  const rest = changes.slice(MEASURES_UNFOLDED);
  const node = html("div", { class: "detail" },
    factList([["prompt", item.prompt], ["labels", item.labels.join(" · ")]]),
    player && player.node,
    sides.map(shownSide),
    [...folds.values()],
    changes.length > 0 && changeTable(changes.slice(0, MEASURES_UNFOLDED)),
    rest.length > 0 && fold({}, `${counted(rest.length + more_changes, "more measure")} moved`, () => html("div", {}, changeTable(rest),
      more_changes > 0 && html("p", { class: "muted" }, `The two runs' reports have the other ${more_changes}.`))));
  return { node, players };
}
