// A rater's work. `stored` is what the server has acknowledged, and `edits` is what the rater has
// entered since. The page shows the later of the two, and says "Saved." only while there are no
// edits. An edit goes only when the server accepts a request that carried it.

// Pages before 2.0 kept no times. What they left unsent is just newer than what they had saved.
const timed = (edit) => (edit.rated_at ? edit : madeAt(1, edit));
const folded = (code) => code.toUpperCase().toLowerCase().normalize();

class Work {
  constructor(rater, onChange) {
    this.rater = rater;
    this.onChange = onChange;
    this.tab = randomCode();
    this.served = study.served;
    this.trouble = null;
    // Why this page can go no further: "finished", "replaced" or "moved" to another tab.
    this.stopped = null;
    // How far the server's clock is ahead, so that a rater's devices agree on what came later.
    this.clockOffset = 0;
    this.sending = Promise.resolve();
  }

  // Learns where the rater stands, and changes nothing in this browser.
  async open() {
    // A page from a plain web host has no server, unless one answers.
    if (!this.served && location.protocol !== "file:") {
      const wasServed = recall(`work:${this.rater}`)?.served;
      this.served = Boolean(wasServed || (await ask("resume", { rater_id: this.rater })).reply);
    }
    const session = this.served ? await this.post("resume", () => ({})) : null;
    // A code is spelled as it was first typed.
    this.rater = session?.rater_id ?? recall(`spelling:${folded(this.rater)}`) ?? this.rater;
    const kept = recall(`work:${this.rater}`) ?? {};
    Object.assign(this, { order: kept.order, stored: kept.stored ?? {}, edits: {}, heard: {}, played: {} });
    this.browser = kept.browser ?? randomCode();
    this.takeOver(kept);
    this.learn(session);
    this.adoptFirstFormat();
    this.order ??= session?.order ?? hashOf(folded(this.rater)) % study.orders.length;
    this.trials = study.orders[this.order].map((position) => study.trials[position]);
  }
  takeOver({ edits = {}, heard, played }) {
    for (const [id, edit] of Object.entries(edits)) this.edits[id] = latest(this.edits[id], timed(edit));
    Object.assign(this.heard, heard);
    Object.assign(this.played, played);
  }
  // Release 1.0.0 kept whole answers, with a list of those that it had not sent.
  adoptFirstFormat() {
    const old = recall(`rater:${this.rater}`);
    if (!old || recall(`work:${this.rater}`)) return;
    this.order ??= old.order;
    for (const [id, { ratings, note, listened_seconds }] of Object.entries(old.answers)) {
      this.heard[id] = listened_seconds;
      if (old.unsent.includes(id) || !(this.stored[id] || this.stopped)) this.edits[id] = timed({ ratings, note });
    }
  }
  // One tab at a time works for a rater in a browser: the newest takes over the unsent edits.
  claim() {
    remember(`tab:${this.rater}`, this.tab);
    remember(`spelling:${folded(this.rater)}`, this.rater);
    addEventListener("storage", () => this.isOurs() || this.onChange());
    this.takeOver(recall(`work:${this.rater}`) ?? {});
    this.keep();
    remember(`rater:${this.rater}`, null);
  }
  isOurs() {
    if ((recall(`tab:${this.rater}`) ?? this.tab) !== this.tab) this.stopped = "moved";
    return this.stopped !== "moved";
  }
  keep() {
    if (!this.isOurs()) return;
    const { served, order, stored, edits, heard, played, browser } = this;
    const isOver = this.stopped === "finished" && !this.unsent().length;
    this.isKept = remember(`work:${this.rater}`, isOver ? null : { served, order, stored, edits, heard, played, browser });
  }

  unsent() {
    return Object.keys(this.edits);
  }
  heardSeconds(trial, clip) {
    return Math.max(this.heard[trial.id]?.[clip] ?? 0, this.stored[trial.id]?.answer?.listened_seconds?.[clip] ?? 0);
  }
  answer(trial) {
    return {
      trial_id: trial.id,
      ...latest(this.stored[trial.id]?.answer, this.edits[trial.id]),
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
  // `until` is the position that was reached. A loop has none, so each of its rounds counts.
  listen(trial, clip, seconds, until = this.heardSeconds(trial, clip) + seconds) {
    const stretches = withStretch(this.played[trial.id]?.[clip] ?? [], [until - seconds - 1e-6, until]);
    this.played[trial.id] = { ...this.played[trial.id], [clip]: stretches };
    this.heard[trial.id] = { ...this.heard[trial.id], [clip]: this.heardSeconds(trial, clip) + seconds };
  }
  // Returns how much of a clip has played in this browser. A part that was replayed counts once.
  playedSeconds(trial, clip) {
    return (this.played[trial.id]?.[clip] ?? []).reduce((sum, [from, to]) => sum + to - from, 0);
  }
  lastChange() {
    return Math.max(0, ...this.trials.map((trial) => lastChange(this.answer(trial))));
  }
  // Listening is no edit, or the status would never rest; it goes along when a trial is left.
  leave(trial) {
    const sent = this.stored[trial.id]?.answer?.listened_seconds;
    if (sent && trial.clips.some(({ name }) => this.heardSeconds(trial, name) > sent[name] + 0.5)) this.edit(trial, {});
    else this.keep();
  }
  // Each edit is a new object, so a reply can tell whether it is about the latest one.
  edit(trial, change, waitMilliseconds = 0) {
    // Whatever the clocks say, a change comes after all that the rater has seen.
    const time = Math.max(Date.now() + this.clockOffset, this.lastChange() + 1);
    this.edits[trial.id] = latest(this.edits[trial.id], madeAt(time, change));
    this.keep();
    this.onChange();
    clearTimeout(this.timer);
    this.timer = setTimeout(() => this.send(), waitMilliseconds);
  }

  // Tries until the server replies. Resolves to null if it refuses for good, or the tab has moved.
  async post(path, content) {
    while (this.stopped !== "moved") {
      const askedAt = Date.now();
      const { reply, refused, trouble } = await ask(path, { rater_id: this.rater, ...content() });
      // The server read its clock between the request and the reply. An offset that fits that stays.
      if (reply?.clock) this.clockOffset = Math.min(Math.max(this.clockOffset, reply.clock - Date.now()), reply.clock - askedAt);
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
    this.learn(session);
    this.keep();
    return session;
  }
  learn(session) {
    if (session?.finished) this.stopped ??= "finished";
    else if (session) {
      for (const id of Object.keys({ ...this.stored, ...session.stored })) this.receive(id, session.stored[id]);
    }
  }
  // A server whose database was deleted or restored has lost what it once acknowledged.
  receive(id, standing) {
    const known = this.stored[id]?.answer;
    if (known && hasNews(known, standing?.answer)) {
      this.edits[id] = latest(known, this.edits[id]);
      this.heard[id] ??= known.listened_seconds;
    }
    if (standing) this.stored[id] = standing;
    else delete this.stored[id];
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
    const hasLostSome = reply.revisions < known + 1 || reply.revision <= (this.stored[id]?.revision ?? 0);
    this.stored[id] = { revision: reply.revision, answer: reply.answer };
    if (this.edits[id] === carried) delete this.edits[id];
    this.keep();
    if (hasLostSome && !this.stopped) await this.resume();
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
  // `receipt` is this browser's secret: only with it does the server repeat the completion code.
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
    if (!this.served) {
      const norHere = this.isKept === false ? ", nor is this browser" : "";
      return ["", `No server is saving your answers${norHere}. Download them at the end.`];
    }
    if (this.stopped && waiting && !this.trouble) return ["trouble", "Not saved."];
    if (this.trouble && !waiting) return ["trouble", `No connection: ${this.trouble}. Trying again.`];
    if (this.trouble) return ["trouble", `Not saved yet: ${this.trouble}. Trying again; please keep this page open.`];
    if (waiting) return ["", "Saving…"];
    return Object.keys(this.stored).length ? ["saved", "Saved."] : ["", ""];
  }
  response(hasPressedFinish) {
    const begun = this.trials.filter((trial) => this.isBegun(trial));
    const answers = begun.filter((trial) => this.isDone(trial)).map((trial) => this.answer(trial));
    return {
      schema_version: study.response_version,
      study_id: study.study_id,
      rater_id: this.rater,
      submitted_at: new Date().toISOString(),
      finished: hasPressedFinish && answers.length === this.trials.length,
      browser: this.served ? undefined : this.browser,
      answers,
      drafts: begun.filter((trial) => !this.isDone(trial)).map((trial) => this.answer(trial)),
    };
  }
}
