// One trial at a time, from the first to the word of thanks.
const NOTE_WAIT_MILLISECONDS = 400;
let work = null;
// This tab's place in the study. It lives in the tab's history, so a reload finds it again, and
// the next person who opens the link does not.
let visit = null;
// Once Finish is pressed, the browser keeps a secret with which the server repeats the completion code.
let receipt = null;

const current = () => work?.trials[visit.at];
const isShown = (id) => !byId(id).hidden;
const questions = new Questions({
  onRate: (name, value, wait) => work.edit(current(), { ratings: { [name]: value } }, wait),
  onHeard(clip, seconds, until) {
    if (!isShown("trial")) return;
    if (seconds) work.listen(current(), clip, seconds, until);
    refresh();
  },
  onLoadError: () => catchUp(),
});

function showOnly(id, focused) {
  for (const part of ["welcome", "trial", "review", "end"]) byId(part).hidden = part !== id;
  if (id !== "trial") questions.player.setPlaying(false);
  byId(focused).focus({ preventScroll: true });
  scrollTo(0, 0);
}

function showStatus(of) {
  const [kind, text] = of.status();
  byId("saving").className = kind;
  setText("saving", text);
}

function markPlace(changes) {
  visit = { ...visit, ...changes };
  history.replaceState(visit, "", addressOf(visit.rater));
}

function refreshTrial() {
  const trial = current(), answer = work.answer(trial), isDone = work.isDone(trial);
  const secondsToGo = (name) => {
    const needed = trial.clips.find((clip) => clip.name === name).seconds_to_hear;
    // What has been rated was heard, if not here then in another browser.
    // Only MUSHRA's signals are rated one by one.
    const hasOwnRating = study.method === "mushra" && trial.questions.includes(name);
    const isRated = hasOwnRating ? Object.hasOwn(answer.ratings, name) : Object.keys(answer.ratings).length > 0;
    return isRated ? 0 : Math.max(0, needed - work.playedSeconds(trial, name));
  };
  const hint = questions.update(answer.ratings, secondsToGo);
  setText("hint", isDone ? "" : hint);
  byId("next").disabled = !isDone;
  if (byId("note").value !== answer.note) byId("note").value = answer.note;
}

const isDownloaded = () => (visit.downloaded ?? recall(`downloaded:${work.rater}`) ?? -1) >= work.lastChange();

// Returns whether closing the page now could leave answers where the organiser never gets them.
function isAtRisk() {
  if (!work || work.stopped === "moved" || isDownloaded()) return false;
  if (work.served) return Boolean(work.trouble && !work.stopped && work.unsent().length);
  return !isShown("trial") || (!work.isKept && work.unsent().length > 0);
}

// Returns the last screen's heading, its sentence, and the button that leads on from it.
function ending() {
  const lost = work.unsent().length;
  const rescue = `Your latest changes to ${lost} trial${lost > 1 ? "s" : ""} could not be saved. ` +
    "If they matter, download your answers and send the file to the organiser.";
  if (work.stopped === "moved") {
    const sentence = "This study was opened in another tab, and goes on there with all that you entered here.";
    return ["Open in another tab", sentence, "Go on here instead"];
  }
  if (!work.served) {
    if (isDownloaded()) return ["Thank you", "Please send the file that you downloaded to the organiser."];
    return ["Thank you", "Your answers have not reached the organiser yet. Please download them, and send the file."];
  }
  if (visit.closed && !lost) return ["Thank you", "All your answers are saved."];
  if (work.trouble || !work.stopped) return ["Thank you", "Saving your answers. Please keep this page open."];
  if (work.stopped === "replaced") {
    const sentence = `The organiser has put up a new version. ${lost ? rescue : "Your answers to this one are kept."}`;
    return ["This study has been replaced", sentence, "Open the new version"];
  }
  const answers = lost ? rescue : "All its answers are saved.";
  return ["Finished already", `This rater code has finished the study in another tab or browser. ${answers}`];
}

function refresh() {
  // Someone who has answered everything may still finish a study that was replaced.
  const hasSentAll = () => !work.unsent().length && work.trials.every((trial) => work.isDone(trial));
  const mayGoOn = !work.stopped || (work.stopped === "replaced" && hasSentAll());
  if (!mayGoOn && !isShown("end")) showOnly("end", "thanks");
  showStatus(work);
  if (isShown("trial")) refreshTrial();
  if (isShown("end")) {
    const [heading, sentence, action] = ending();
    setText("thanks", heading);
    setText("outcome", sentence);
    Object.assign(byId("reopen"), { textContent: action ?? "", hidden: !action });
  }
  const isNeeded = !work.served || work.trouble || isShown("end");
  byId("download").hidden = !isNeeded || work.stopped === "moved" || !work.trials.some((trial) => work.isBegun(trial));
}

async function catchUp() {
  if (!work?.served || work.stopped) return;
  await work.refresh();
  await work.send();
}

async function finish() {
  receipt ??= randomCode();
  remember(`receipt:${work.rater}`, receipt);
  markPlace({ receipt, closed: false });
  showOnly("end", "thanks");
  refresh();
  const reply = await work.finish(receipt);
  markPlace({ closed: Boolean(reply) });
  byId("code").hidden = !reply?.completion_code;
  setText("code", reply?.completion_code ? `Your completion code: ${reply.completion_code}` : "");
  refresh();
}

function showTrial(trial) {
  const alike = work.trials.filter((each) => Boolean(each.practice) === Boolean(trial.practice));
  setText("heading", `${trial.practice ? "Practice" : "Trial"} ${alike.indexOf(trial) + 1} of ${alike.length}`);
  Object.assign(byId("progress"), { max: work.trials.length, value: visit.at });
  byId("practice").hidden = !trial.practice;
  for (const [box, text] of [["description", "prompt"], ["words", "lyrics"]]) {
    byId(box).hidden = !trial[text];
    setText(text, trial[text] ?? "");
  }
  byId("back").disabled = visit.at === 0;
  questions.show(trial, work.answer(trial).ratings, work.rater);
  showOnly("trial", "heading");
}

function go(position) {
  if (isShown("trial")) {
    questions.player.setPlaying(false);
    work.leave(current());
  }
  markPlace({ at: position });
  if (current()) showTrial(current());
  else showOnly("review", "last-step");
  refresh();
}

function goBack() {
  go(visit.at - 1);
  catchUp();
}

function begin(opened, earlier) {
  work = opened;
  work.onChange = refresh;
  work.claim();
  const open = work.trials.findIndex((trial) => !work.isDone(trial)), furthest = open < 0 ? work.trials.length : open;
  markPlace({ ...earlier, study: study.study_id, rater: work.rater, at: Math.min(earlier?.at ?? furthest, furthest) });
  setText("who-code", work.rater);
  byId("who").hidden = false;
  remember("last", work.rater);
  receipt = visit.receipt ?? recall(`receipt:${work.rater}`);
  if (receipt && (work.stopped === "finished" || open < 0)) return finish();
  // The organiser has cleared the answers that this receipt was for.
  receipt = null;
  remember(`receipt:${work.rater}`, null);
  markPlace({ receipt });
  work.send();
  if (work.stopped) refresh();
  else go(visit.at);
}

function download() {
  const response = work.response(Boolean(receipt)), name = work.rater.replace(/[^\p{L}\p{N}]+/gu, "-");
  byId("download").download = `response-${name}-${response.answers.length}-of-${work.trials.length}.json`;
  byId("download").href = URL.createObjectURL(new Blob([JSON.stringify(response, null, 2)], { type: "application/json" }));
  markPlace({ downloaded: work.lastChange() });
  remember(`downloaded:${work.rater}`, visit.downloaded);
  refresh();
}

function press(event) {
  const { target } = event, key = event.key.toUpperCase();
  // A held Enter would run through the trials and the last step.
  if (key === "ENTER" && event.repeat && !target.matches("textarea")) return event.preventDefault();
  if (!isShown("trial") || target.matches("textarea") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key === "ENTER" && !target.matches("button, a")) byId("next").click();
  else if (key === " " && !target.matches("button:not([aria-pressed]), a, [type=radio]:not(:checked)")) byId("play").click();
  else if (!questions.press(key, target)) return;
  event.preventDefault();
}

document.addEventListener("keydown", press);
byId("trial").addEventListener("submit", (event) => event.preventDefault());
byId("next").addEventListener("click", () => go(visit.at + 1));
byId("back").addEventListener("click", goBack);
byId("revise").addEventListener("click", goBack);
// The second click of a double click on Next may land here.
byId("finish").addEventListener("click", (event) => event.detail > 1 || finish());
byId("note").addEventListener("input", () => work.edit(current(), { note: byId("note").value }, NOTE_WAIT_MILLISECONDS));
byId("download").addEventListener("click", download);
byId("reopen").addEventListener("click", () => location.reload());
addEventListener("focus", catchUp);
addEventListener("pagehide", () => work?.sendLastWords());
// A page that the Back button brings out of the browser's cache knows nothing of what came since.
addEventListener("pageshow", (event) => event.persisted && location.reload());
addEventListener("beforeunload", (event) => isAtRisk() && event.preventDefault());
