// A rater's work: kept in this browser at once, and sent to the server until it says "saved".
const study = JSON.parse(byId("study").textContent);
const RETRY_MILLISECONDS = 1500;

function remember(name, value) {
  try { localStorage.setItem(`${study.study_id}:${name}`, JSON.stringify(value)); } catch { /* private mode */ }
}
function recall(name) {
  try { return JSON.parse(localStorage.getItem(`${study.study_id}:${name}`)); } catch { return null; }
}

class Refusal extends Error {}

class Work {
  constructor(rater) {
    this.rater = rater;
    this.served = location.protocol !== "file:";
    this.sending = null;
    Object.assign(this, { order: null, answers: {}, unsent: [], elsewhere: [], at: 0 }, recall(`rater:${rater}`));
  }
  keep() {
    const { order, answers, unsent, elsewhere, at } = this;
    remember(`rater:${this.rater}`, { order, answers, unsent, elsewhere, at });
  }
  // Resolves to the server's reply, or to null where the page is hosted without a server.
  async post(path, content = {}) {
    const body = JSON.stringify({ study_id: study.study_id, rater_id: this.rater, ...content });
    while (this.served) {
      const reply = await fetch(path + location.search, { method: "POST", body, headers: { "Content-Type": "application/json" } }).catch(() => null);
      const data = await reply?.json().catch(() => null);
      if (reply?.ok && data) return data;
      if (data?.error && reply.status < 500 && reply.status !== 429) throw new Refusal(data.error);
      if (reply && !data?.error && (reply.status < 429 || reply.status === 501)) this.served = false;
      else {
        byId("saving").textContent = `Not saved yet (${data?.error ?? "the server cannot be reached"}). Your answers are kept here; trying again.`;
        await new Promise((resume) => setTimeout(resume, RETRY_MILLISECONDS));
      }
    }
    return null;
  }
  async open() {
    const session = await this.post("session");
    const byCode = [...this.rater].reduce((hash, letter) => (hash * 31 + letter.codePointAt(0)) % 1000003, 7);
    this.order ??= session?.order ?? byCode % study.orders.length;
    this.trials = study.orders[this.order].map((position) => study.trials[position]);
    this.finished = Boolean(session?.finished);
    if (session) {
      this.elsewhere = session.answered;
      this.unsent = this.trials.map((trial) => trial.id).filter((id) => this.isRated(id) && (this.unsent.includes(id) || !session.answered.includes(id)));
    }
    byId("saving").textContent = this.served ? "" : "No server is saving your answers: download them at the end.";
  }
  isRated(id) {
    return study.criteria.every((name) => Object.hasOwn(this.answers[id]?.ratings ?? {}, name));
  }
  isDone(id) {
    return this.isRated(id) || this.elsewhere.includes(id);
  }
  send() {
    this.keep();
    const drain = async () => {
      while (this.unsent.length && (await this.post("answer", this.answers[this.unsent[0]]))) {
        this.unsent.shift();
        this.keep();
        byId("saving").textContent = "Saved.";
      }
    };
    return (this.sending = (this.sending ?? Promise.resolve()).catch(() => {}).then(drain));
  }
  response() {
    const answers = this.trials.filter((trial) => this.isRated(trial.id)).map((trial) => this.answers[trial.id]);
    return { schema_version: 1, study_id: study.study_id, rater_id: this.rater, submitted_at: new Date().toISOString(),
      finished: answers.length === this.trials.length, answers };
  }
}
