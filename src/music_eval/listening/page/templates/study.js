// One trial at a time, from the rater's code to the last answer.
const CHOICES = [["A", "A"], ["tie", "Tie"], ["B", "B"]];
let work = null;

const current = () => work.trials[work.at];
const draft = () => (work.answers[current().id] ??= { trial_id: current().id, ratings: {}, note: "", listened_seconds: { A: 0, B: 0 } });
const showOnly = (id) => ["welcome", "trial", "end"].forEach((part) => (byId(part).hidden = part !== id));
const switcher = new Switcher((side, seconds) => {
  if (!work || work.at >= work.trials.length) return;
  draft().listened_seconds[side] += seconds;
  refresh();
});

function tell(error) {
  byId("saving").textContent = `The server refused: ${error.message}.`;
  offerDownload();
}

function offerDownload() {
  const response = work?.trials && work.response();
  if (!response?.answers.length) return;
  byId("download").href = URL.createObjectURL(new Blob([JSON.stringify(response, null, 2)], { type: "application/json" }));
  byId("download").hidden = false;
}

function secondsToGo(side) {
  const needed = Math.min(study.min_listen_seconds, 0.8 * (switcher.sounds[side].duration || Infinity));
  return work.isDone(current().id) ? 0 : Math.max(0, needed - draft().listened_seconds[side]);
}

function refresh() {
  const waiting = SIDES.some((side) => secondsToGo(side) > 0), done = work.isDone(current().id);
  for (const side of SIDES) byId(`heard-${side}`).textContent = secondsToGo(side) ? `${Math.ceil(secondsToGo(side))} s to go` : "ready";
  for (const group of byId("criteria").children) group.disabled = waiting;
  byId("next").disabled = !done;
  const hint = waiting ? "Listen to both clips first." : done ? "" : "Answer every question.";
  if (byId("hint").textContent !== hint) byId("hint").textContent = hint;
}

function changed() {
  if (work.isRated(current().id) && work.unsent.lastIndexOf(current().id) < 1) work.unsent.push(current().id);
  work.send().catch(tell);
  refresh();
}

function question(name) {
  const rate = (value) => {
    draft().ratings = { ...draft().ratings, [name]: value };
    changed();
  };
  const text = Object.hasOwn(study.criteria_definitions, name) ? study.criteria_definitions[name] : `Which clip is better in ${name.replaceAll("_", " ")}?`;
  return html("fieldset", {}, html("legend", {}, text), CHOICES.map(([value, label]) => html("label", {},
    html("input", { type: "radio", name: `rating-${name}`, value, checked: draft().ratings[name] === value && "", onchange: () => rate(value) }), ` ${label}`)));
}

async function finish() {
  showOnly("end");
  byId("thanks").focus();
  offerDownload();
  byId("outcome").textContent = "Saving your answers. Please keep this page open.";
  if (!work.finished) await work.send();
  const reply = await work.post("finish");
  byId("outcome").textContent = reply ? "All your answers are saved." : "Please download your answers and send the file to the organiser.";
  byId("code").hidden = !reply?.completion_code;
  byId("code").textContent = `Your completion code: ${reply?.completion_code}`;
}

function go(position) {
  switcher.setPlaying(false);
  work.at = position;
  work.keep();
  if (position >= work.trials.length) return finish().catch(tell);
  showOnly("trial");
  byId("heading").textContent = `Trial ${position + 1} of ${work.trials.length}`;
  Object.assign(byId("progress"), { max: work.trials.length, value: position });
  Object.assign(byId("prompt"), { textContent: current().prompt, hidden: !current().prompt });
  byId("criteria").replaceChildren(...study.criteria.map(question));
  byId("note").value = draft().note;
  byId("back").disabled = position === 0;
  byId("next").textContent = position + 1 < work.trials.length ? "Next" : "Finish";
  switcher.load(current());
  refresh();
  offerDownload();
  byId("heading").focus();
}

async function start(rater) {
  work = new Work(rater);
  await work.open();
  remember("last", rater);
  const open = work.trials.findIndex((trial) => !work.isDone(trial.id)), last = work.trials.length;
  if (!work.finished) work.send().catch(tell);
  go(work.finished ? last : open < 0 ? Math.min(Math.max(work.at, last - 1), last) : open);
}

const onSubmit = (id, act) => byId(id).addEventListener("submit", (event) => { event.preventDefault(); act(); });
onSubmit("welcome", () => byId("rater").value.trim() && start(byId("rater").value.trim()).catch(tell));
onSubmit("trial", () => work.isDone(current().id) && go(work.at + 1));
byId("back").addEventListener("click", () => go(work.at - 1));
byId("note").addEventListener("input", () => { draft().note = byId("note").value; work.keep(); });
byId("note").addEventListener("change", changed);
byId("download").addEventListener("click", offerDownload);
addEventListener("pagehide", () => work?.trials && work.keep());
document.addEventListener("keydown", (event) => {
  if (byId("trial").hidden || event.target.matches("textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  const key = event.key.toUpperCase(), ownsKey = event.target.matches("button, a");
  const open = [...byId("criteria").children].find((group) => !group.querySelector(":checked"));
  if (SIDES.includes(key)) switcher.choose(key, true);
  else if (["1", "2", "3"].includes(key)) open?.querySelectorAll("input")[key - 1].click();
  else if (key === " " && !ownsKey && event.target.type !== "radio") byId("play").click();
  else if (key === "ENTER" && !event.target.matches("#back, a")) byId("next").click();
  else return;
  event.preventDefault();
});

const asked = new URLSearchParams(location.search);
const known = asked.get("rater") || asked.get("PROLIFIC_PID") || asked.get("workerId") || recall("last");
byId("rater").value = known || `rater-${crypto.getRandomValues(new Uint32Array(2)).reduce((code, part) => code + part.toString(36), "")}`;
// A reload goes straight back to the open trial; a finished browser is free for the next rater.
const earlier = known && recall(`rater:${known}`);
if (earlier && earlier.at < study.orders[earlier.order]?.length) start(known).catch(tell);
