// Who is rating. The code stands in the address, so the bare link always starts a new person.
const linked = RATER_PARAMETERS.map((name) => asked.get(name)?.trim().slice(0, 100)).find(Boolean);

function offerToContinue(rater, why) {
  setText("returning-why", why);
  setText("continue", `Go on as ${rater}`);
  byId("continue").onclick = () => start(rater, { isKnown: true });
  byId("returning").hidden = false;
}

function turnAway(sentence) {
  setText("taken", sentence);
  byId("taken").hidden = false;
  setText("saving", "");
  byId("rater").select();
}

// A code that was typed and is in use may be a namesake's, so the page asks before it goes on.
async function start(rater, { isKnown, earlier }) {
  const opened = new Work(rater, () => opened.trouble && showStatus(opened));
  byId("taken").hidden = byId("returning").hidden = true;
  byId("start").disabled = true;
  await opened.open();
  byId("start").disabled = false;
  if (opened.stopped === "replaced") return location.reload();
  const hasFinishedHere = Boolean(recall(`receipt:${opened.rater}`)), isOurs = hasFinishedHere || opened.unsent().length > 0;
  if (opened.stopped && !earlier && !(isKnown && isOurs)) {
    turnAway(`The code ${opened.rater} has finished this study. If that was not you, choose another code.`);
    if (isOurs) offerToContinue(opened.rater, "If it was you:");
  } else if (!isKnown && opened.trials.some((trial) => opened.isBegun(trial))) {
    turnAway(`The code ${opened.rater} has begun this study already. If that was not you, choose another code.`);
    offerToContinue(opened.rater, "If it was you:");
  } else begin(opened, earlier);
}

byId("welcome").addEventListener("submit", (event) => {
  const rater = byId("rater").value.trim();
  event.preventDefault();
  if (rater) start(rater, { isKnown: rater === linked });
});
byId("someone-else").href = addressOf(null);
byId("rater").value = linked ?? `rater-${randomCode()}`;

if (study.method === "mushra" && location.protocol === "file:") {
  turnAway("Browsers cannot play this study from a file. Please ask the organiser for its link.");
  byId("start").disabled = true;
} else if (history.state?.study === study.study_id && history.state.rater === linked) {
  start(linked, { isKnown: true, earlier: history.state });
} else if (linked && recall(`receipt:${linked}`)) {
  start(linked, { isKnown: true });
} else if (!linked && recall("last")) {
  const last = recall("last");
  offerToContinue(last, `Did you ${recall(`receipt:${last}`) ? "finish" : "begin"} this study here earlier?`);
}
