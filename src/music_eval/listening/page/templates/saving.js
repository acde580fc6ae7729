// A rater's work. `stored` is what the server has acknowledged, and `edits` is what the rater has
// entered since. The page shows the edits over the stored answers, and says "Saved." only while
// there are none. An edit goes only when the server accepts a request that carried it.
class Work {
  constructor(rater, onChange) {
    const kept = recall(`work:${rater}`) ?? {};
    this.rater = rater;
    this.onChange = onChange;
    this.tab = randomCode();
    this.served = study.served || Boolean(kept.served);
    this.order = kept.order ?? null;
    this.stored = kept.stored ?? {};
    this.edits = kept.edits ?? {};
    this.heard = kept.heard ?? {};
    this.trouble = null;
    // Why this page can go no further: "finished", "replaced" or "moved" to another tab.
    this.stopped = null;
    this.sending = Promise.resolve();
  }

  // Learns where the rater stands, and changes nothing in this browser.
  async open() {
    // A page from a plain web host has no server, unless one answers.
    if (!this.served && location.protocol !== "file:") this.served = Boolean((await ask("resume", { rater_id: this.rater })).reply);
    const session = this.served ? await this.refresh() : null;
    this.adoptFirstFormat();
    this.order ??= session?.order ?? hashOf(this.rater) % study.orders.length;
    this.trials = study.orders[this.order].map((position) => study.trials[position]);
  }
  // Release 1.0.0 kept whole answers, with a list of those that it had not sent.
  adoptFirstFormat() {
    const old = recall(`rater:${this.rater}`);
    if (!old || recall(`work:${this.rater}`)) return;
    this.order ??= old.order;
    for (const [id, { ratings, note, listened_seconds }] of Object.entries(old.answers)) {
      this.heard[id] = listened_seconds;
      if (old.unsent.includes(id) || !(this.stored[id] || this.stopped)) this.edits[id] = { ratings, note };
    }
  }
  // One tab at a time works for a rater in a browser: the newest takes over the unsent edits.
  claim() {
    remember(`tab:${this.rater}`, this.tab);
    addEventListener("storage", () => this.isOurs() || this.onChange());
    const kept = recall(`work:${this.rater}`);
    if (kept) Object.assign(this, { edits: { ...this.edits, ...kept.edits }, heard: { ...this.heard, ...kept.heard } });
    this.keep();
    remember(`rater:${this.rater}`, null);
  }
  isOurs() {
    if ((recall(`tab:${this.rater}`) ?? this.tab) !== this.tab) this.stopped = "moved";
    return this.stopped !== "moved";
  }
  keep() {
    if (!this.isOurs()) return;
    const { served, order, stored, edits, heard } = this;
    const isOver = this.stopped === "finished" && !this.unsent().length;
    this.isKept = remember(`work:${this.rater}`, isOver ? null : { served, order, stored, edits, heard });
  }

  unsent() {
    return Object.keys(this.edits);
  }
  heardSeconds(trial, clip) {
    return Math.max(this.heard[trial.id]?.[clip] ?? 0, this.stored[trial.id]?.answer?.listened_seconds?.[clip] ?? 0);
  }
  answer(trial) {
    const stored = this.stored[trial.id]?.answer, edit = this.edits[trial.id];
    return {
      trial_id: trial.id,
      ratings: { ...stored?.ratings, ...edit?.ratings },
      note: edit?.note ?? stored?.note ?? "",
      listened_seconds: Object.fromEntries(trial.clips.map(({ name }) => [name, this.heardSeconds(trial, name)])),
    };
  }
  isBegun(trial) {
    return Boolean(this.stored[trial.id]?.answer || this.edits[trial.id]);
  }
  isDone(trial) {
    const { ratings } = this.answer(trial);
    return trial.questions.every((name) => Object.hasOwn(ratings, name));
  }
  listen(trial, clip, seconds) {
    this.heard[trial.id] = { ...this.heard[trial.id], [clip]: this.heardSeconds(trial, clip) + seconds };
  }
  // Listening is no edit, or the status would never rest; it goes along when a trial is left.
  leave(trial) {
    const sent = this.stored[trial.id]?.answer?.listened_seconds;
    if (sent && trial.clips.some(({ name }) => this.heardSeconds(trial, name) > sent[name] + 0.5)) this.edit(trial, {});
    else this.keep();
  }
  // Each edit is a new object, so a reply can tell whether it is about the latest one.
  edit(trial, change, waitMilliseconds = 0) {
    const earlier = this.edits[trial.id];
    this.edits[trial.id] = { ...earlier, ...change, ratings: { ...earlier?.ratings, ...change.ratings } };
    this.keep();
    this.onChange();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send(), waitMilliseconds);
  }

  // Tries until the server replies. Resolves to null if it refuses for good, or the tab has moved.
  async post(path, content) {
    while (this.stopped !== "moved") {
      const { reply, refused, trouble } = await ask(path, { rater_id: this.rater, ...content() });
      this.trouble = trouble ?? null;
      if (refused || reply?.replaced) this.stopped ??= refused ?? "replaced";
      if (!trouble) return reply ?? null;
      this.onChange();
      await pause(RETRY_MILLISECONDS);
    }
    return null;
  }
  // Requests go one after another, so that replies cannot overtake each other.
  inTurn(job) {
    return (this.sending = this.sending.then(job).finally(() => this.onChange()));
  }
  // Brings in what another browser has changed.
  refresh() {
    return this.inTurn(() => this.resume());
  }
  async resume() {
    const session = await this.post("resume", () => ({}));
    if (session?.finished) this.stopped ??= "finished";
    else if (session) {
      // A server whose database was deleted or restored has lost what it once acknowledged.
      for (const [id, { revision, answer }] of Object.entries(this.stored)) {
        if (!answer || revision <= (session.stored[id]?.revision ?? 0)) continue;
        const edit = this.edits[id];
        this.edits[id] = { ratings: { ...answer.ratings, ...edit?.ratings }, note: edit?.note ?? answer.note };
        this.heard[id] ??= answer.listened_seconds;
      }
      this.stored = session.stored;
    }
    return session;
  }
  request(id) {
    return { ...this.answer(study.trials.find((trial) => trial.id === id)), revision: this.stored[id]?.revision ?? 0 };
  }
  // Sends a trial's edit once. Resolves to false if the server refuses it for good.
  async save(id) {
    let carried;
    const reply = await this.post("save", () => {
      carried = this.edits[id];
      return this.request(id);
    });
    if (!reply) return false;
    const known = Object.values(this.stored).reduce((sum, { revision }) => sum + revision, 0);
    const hasLostSome = reply.revisions < known + Number(reply.accepted) || reply.revision < (this.stored[id]?.revision ?? 0);
    if (hasLostSome && !this.stopped && !(await this.resume())) return false;
    // If it was not accepted, the server has a newer answer, and the edit is laid over that.
    this.stored[id] = { revision: reply.revision, answer: reply.answer };
    if (reply.accepted && this.edits[id] === carried) delete this.edits[id];
    this.keep();
    this.onChange();
    return true;
  }
  send() {
    return this.inTurn(async () => {
      const refused = new Set();
      // More may come up on the way, such as answers that the server turns out to have lost.
      const next = () => this.served && this.unsent().find((id) => !refused.has(id));
      for (let id = next(); id; id = next()) if (!(await this.save(id))) refused.add(id);
    });
  }
  // For a page that is closing. No reply will be read, so the edits stay for the next visit.
  sendLastWords() {
    this.keep();
    if (this.served && !this.stopped) for (const id of this.unsent()) ask("save", { rater_id: this.rater, ...this.request(id) });
  }
  // `receipt` is this tab's secret: only with it does the server repeat the completion code.
  async finish(receipt) {
    if (this.served) await this.refresh();
    await this.send();
    if (!this.served || this.unsent().length) return null;
    return this.inTurn(async () => {
      const reply = await this.post("finish", () => ({ receipt }));
      if (reply) this.stopped = "finished";
      this.keep();
      return reply;
    });
  }

  // Returns the class and the text of the status line.
  status() {
    const waiting = this.unsent().length;
    if (this.stopped === "moved") return ["", ""];
    if (!this.served) return ["", `No server is saving your answers${this.isKept === false ? ", nor is this browser" : ""}: download them at the end.`];
    if (this.stopped && waiting && !this.trouble) return ["trouble", "Not saved."];
    if (this.trouble && !waiting) return ["trouble", `No connection: ${this.trouble}. Trying again.`];
    if (this.trouble) return ["trouble", `Not saved yet: ${this.trouble}. Trying again; please keep this page open.`];
    if (waiting) return ["", "Saving…"];
    return Object.keys(this.stored).length ? ["saved", "Saved."] : ["", ""];
  }
  response() {
    const begun = this.trials.filter((trial) => this.isBegun(trial));
    const answers = begun.filter((trial) => this.isDone(trial)).map((trial) => this.answer(trial));
    return {
      schema_version: study.schema_version,
      study_id: study.study_id,
      rater_id: this.rater,
      submitted_at: new Date().toISOString(),
      finished: answers.length === this.trials.length,
      answers,
      drafts: begun.filter((trial) => !this.isDone(trial)).map((trial) => this.answer(trial)),
    };
  }
}
