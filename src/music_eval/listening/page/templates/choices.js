// The questions of an A/B or MOS trial: a row of choices for each criterion.
const CHOICES = study.method === "ab"
  ? [{ value: "A", text: "A" }, { value: "tie", text: "Tie" }, { value: "B", text: "B" }]
  : study.scale.labels.map((label, at) => ({ value: study.scale.low + at, text: study.scale.low + at, label }));
// On a phone, one row holds five choices with words as long as "Excellent".
const IS_CROWDED = CHOICES.length > 5 || CHOICES.some(({ label = "" }) => /\S{10}/.test(label));

class Questions {
  constructor(events) {
    this.events = events;
    this.player = new Switcher(study.trials[0].clips.map((clip) => clip.name), events);
  }
  show(trial, ratings) {
    this.trial = trial;
    this.groups = trial.questions.map((name, at) => this.group(name, at));
    byId("criteria").replaceChildren(...this.groups);
    this.mark(Math.max(0, trial.questions.findIndex((name) => !Object.hasOwn(ratings, name))));
    this.player.load(trial);
  }
  group(name, at) {
    // A click on the chosen answer counts too: another browser may have changed it meanwhile.
    const rate = (value) => {
      this.mark(at);
      this.events.onRate(name, value);
    };
    const choice = ({ value, text, label }) => html("label", {},
      html("input", { type: "radio", name: `rating-${name}`, value, onclick: () => rate(value) }),
      ` ${text} `, label && html("small", {}, label));
    return html("fieldset", { class: IS_CROWDED && "crowded", tabindex: "-1", onfocusin: () => this.mark(at) },
      html("legend", {}, study.wording[name]), CHOICES.map(choice));
  }
  // The number keys answer the marked question.
  mark(at) {
    this.marked = (at + this.groups.length) % this.groups.length;
    this.groups.forEach((group, each) => group.classList.toggle("marked", each === this.marked));
  }
  // The focus goes along, or the left and right arrows would change the question that was left.
  moveMark(at) {
    this.mark(at);
    this.groups[this.marked].focus();
  }
  // Shows the ratings and what is left to hear. Returns what the rater has to do next.
  update(ratings, secondsToGo) {
    const waiting = this.trial.clips.some(({ name }) => secondsToGo(name) > 0);
    for (const { name } of this.trial.clips) {
      setText(`heard-${name}`, secondsToGo(name) ? `${Math.ceil(secondsToGo(name))} s to go` : "ready");
    }
    this.groups.forEach((group, at) => {
      group.disabled = waiting;
      for (const input of group.elements) input.checked = input.value === String(ratings[this.trial.questions[at]]);
    });
    if (!waiting) return "Answer every question.";
    if (study.method === "ab") return "Listen to both clips first.";
    return `Listen to the ${study.needs_whole_clip ? "whole " : ""}clip first.`;
  }
  // Returns whether the key was used.
  press(key, target) {
    const at = this.marked, input = /^\d$/.test(key) && this.groups[at].elements[(Number(key) + 9) % 10];
    if (Object.hasOwn(this.player.sounds, key)) this.player.choose(key);
    else if (input && !this.groups[at].disabled) {
      input.click();
      this.moveMark(at + 1);
    } else if (["ARROWUP", "ARROWDOWN"].includes(key) && !this.groups[at].disabled && !target.matches("#position, #words")) {
      this.moveMark(at + (key === "ARROWUP" ? -1 : 1));
    } else return false;
    return true;
  }
}
