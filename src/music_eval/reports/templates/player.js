// A player of one or more takes. All of them run in step and one is heard, so a switch is instant.
const LEAD_IN_SECONDS = 0.75;
const UNCHECKED = "Unchecked: this plays your file as it is now, and the page cannot check that it is still the one that was measured.";

function clockText(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

class Player {
  static sounding = null;
  // The one that the keys 1 to 9 switch.
  static chosen = null;

  // A take is { label, voices }, and its first voice keeps its time.
  constructor(takes, { start = 0, end = null, heard = 0 } = {}) {
    this.takes = takes.map(({ label, voices }) => ({ label, voices: voices.map((voice) => new Voice(voice)) }));
    this.voices = this.takes.flatMap((take) => take.voices);
    Object.assign(this, { start, end, heard, until: end, time: start, playing: false, loading: false, turn: 0, listeners: [] });
    this.toggle = html("button", { type: "button", class: "play", onclick: () => this.playOrPause() });
    this.slider = html("input", { type: "range", min: start, max: start, step: "any", "aria-label": "Position", oninput: () => {
      this.until = this.end;
      this.load(Number(this.slider.value), this.playing);
    } });
    this.clock = html("span", { class: "clock" });
    this.note = html("p", { class: "muted", role: "status" });
    this.buttons = this.takes.map(({ label }, at) =>
      html("button", { type: "button", title: at < 9 && `Key ${at + 1}`, onclick: () => this.switchTo(at) }, label));
    const choose = () => (Player.chosen = this);
    this.node = html("div", { class: "deck", onfocusin: choose, onclick: choose }, this.toggle, this.slider, this.clock,
      takes.length > 1 && html("span", { class: "takes", role: "group", "aria-label": "What to hear" }, this.buttons),
      this.note, this.voices.map((voice) => voice.audio));
    for (const voice of this.voices) {
      voice.audio.addEventListener("timeupdate", () => voice === this.leader && this.keepInStep());
      voice.audio.addEventListener("ended", () => voice === this.leader && !this.loading && this.finish());
    }
    this.show();
    this.ready = Promise.all(this.voices.map(({ sound }) => sound.ready)).then(() => this.prepare());
  }
  get leader() {
    return this.takes[this.heard].voices[0];
  }
  // Files are heard where every voice has one; otherwise excerpts, so that like meets like.
  get hasFiles() {
    return this.voices.every(({ sound }) => sound.file);
  }
  // The take that is one file alone, or -1.
  takeOf(file) {
    return this.takes.findIndex(({ voices }) => voices.length === 1 && voices[0].file === file);
  }
  prepare() {
    const ends = this.voices.flatMap((voice) => voice.sound.sources.map(({ end }) => voice.onClock(end)));
    this.slider.max = this.end ?? Math.max(this.start, ...ends);
    this.takes.forEach(({ voices }, at) => (this.buttons[at].disabled = voices.some(({ sound }) => !sound.sources.length)));
    const playable = this.buttons.findIndex((button) => !button.disabled);
    this.toggle.disabled = this.slider.disabled = playable < 0;
    if (playable >= 0 && this.buttons[this.heard].disabled) this.heard = playable;
    this.isPrepared = true;
    this.load(this.start, false);
  }
  async load(seconds, play) {
    const turn = ++this.turn, { leader, hasFiles } = this, { excerpts } = leader.sound;
    if (!leader.sourceAt(seconds, hasFiles) && excerpts.length) {
      const next = excerpts.find(({ start }) => start > leader.inFile(seconds)) ?? excerpts[0], there = leader.onClock(next.start);
      // A passage that was not embedded is not replaced by another.
      if (there >= this.start && there < (this.end ?? Infinity)) seconds = there;
    }
    if (play && Player.sounding !== this) Player.sounding?.pause();
    if (play) Player.sounding = Player.chosen = this;
    Object.assign(this, { time: seconds, loading: true, playing: play && Boolean(leader.sourceAt(seconds, hasFiles)) });
    const cued = Promise.all(this.voices.map((voice) => voice.cue(seconds, hasFiles)));
    this.show();
    await cued;
    if (turn !== this.turn) return;
    this.loading = false;
    if (!this.playing) return;
    // A voice that has already ended would start over. A play that a pause cuts short is no fault.
    for (const voice of this.voices) if (voice.holds(seconds)) voice.audio.play().catch(() => {});
    if (this.leader.audio.paused) return this.finish();
    const animate = () => turn === this.turn && this.playing && (this.follow(), requestAnimationFrame(animate));
    animate();
  }
  // A take that cannot be played is never replaced by another, which would be taken for it.
  async play(seconds, { take, until = this.end } = {}) {
    if (!this.isPrepared) await this.ready;
    if (this.buttons[take ?? this.heard].disabled) return;
    Object.assign(this, { heard: take ?? this.heard, until });
    this.load(seconds, true);
  }
  // Plays a moment with a short run-up, where its source has one.
  hear(seconds, take = this.heard, { until, leadIn = LEAD_IN_SECONDS } = {}) {
    const [voice] = this.takes[take].voices, earliest = voice.onClock(voice.sourceAt(seconds, this.hasFiles)?.start ?? 0);
    this.play(Math.max(earliest, seconds - leadIn, 0), { take, until: until ?? this.end });
  }
  pause() {
    this.playing = false;
    this.voices.forEach(({ audio }) => audio.pause());
    this.show();
  }
  finish() {
    this.pause();
    this.finishedAt = this.time;
  }
  playOrPause() {
    if (this.playing) return this.pause();
    const { source, sound } = this.leader, hasMore = source && !source.isFile && sound.excerpts.some(({ start }) => start >= source.end);
    const next = hasMore && this.end === null ? this.leader.onClock(source.end) : this.start;
    this.play(this.finishedAt === this.time && !this.resumes ? next : this.time);
  }
  get isRunning() {
    return this.playing && !this.loading && Boolean(this.leader.source);
  }
  follow() {
    if (!this.isRunning) return;
    this.time = this.leader.time;
    // After one line or finding, play goes on; after the player's own span, it starts over.
    this.resumes = this.until !== null && this.until !== this.end && this.time >= this.until;
    if (this.until !== null && this.time >= this.until) this.finish();
    else this.show();
  }
  keepInStep() {
    this.follow();
    if (!this.isRunning) return;
    this.leader.audio.playbackRate = 1;
    for (const voice of this.voices) if (voice !== this.leader) voice.keepUpWith(this.leader);
  }
  switchTo(at) {
    if (!this.buttons[at] || this.buttons[at].disabled) return;
    this.follow();
    this.heard = at;
    const { source, audio } = this.leader;
    if (!source || (this.isRunning && audio.paused)) return this.load(this.time, this.playing);
    this.show();
    this.keepInStep();
  }
  // A take may mix several files, and any of them may have been replaced.
  get isUnchecked() {
    return this.takes[this.heard].voices.some(({ source }) => source?.isFile && !source.isChecked);
  }
  noteText() {
    if (!this.isPrepared) return "";
    const name = (label) => (this.takes.length > 1 ? label : "This sound"), { source, sound } = this.leader;
    const absent = this.takes.flatMap(({ label, voices }) => voices.filter((voice) => !voice.sound.sources.length).slice(0, 1)
      .map((voice) => `${name(label)} cannot be played: ${voice.sound.problem}.`));
    const origin = !source ? sound.excerpts.length && "This passage is not embedded in the page."
      : !source.isFile && `An embedded excerpt, from ${source.start.toFixed(1)} to ${source.end.toFixed(1)} s.`;
    // Excerpts would have helped a page that was moved, and not a file that was already gone.
    const isMoved = this.voices.some((voice) => !voice.sound.sources.length && voice.sound.problem === MOVED);
    return [origin, this.isUnchecked && UNCHECKED, ...absent, isMoved && index.advice].filter(Boolean).join(" ");
  }
  show() {
    const setText = (node, text) => node.textContent !== text && (node.textContent = text);
    this.takes.forEach(({ voices }, at) => {
      voices.forEach(({ audio }) => (audio.muted = at !== this.heard));
      this.buttons[at].setAttribute("aria-pressed", String(at === this.heard));
    });
    setText(this.toggle, this.playing ? "❚❚" : "▶");
    this.toggle.setAttribute("aria-label", this.playing ? "Pause" : "Play");
    this.slider.value = this.time;
    setText(this.clock, `${clockText(Math.max(0, this.time))} / ${clockText(Number(this.slider.max))}`);
    setText(this.note, this.noteText());
    this.note.classList.toggle("unchecked", this.isUnchecked);
    // Browser extensions and scripts take a player's first element for its sound.
    if (this.note.nextSibling !== this.leader.audio) this.note.after(this.leader.audio);
    if (this.turn > 1) this.listeners.forEach((listener) => listener(this.time, this));
  }
  // A ▶ for one moment. It is disabled if neither a file nor an excerpt holds that moment.
  button(seconds, what, { take, ...span } = {}) {
    const node = html("button", { type: "button", class: "hear", "aria-label": `Hear ${what} at ${seconds.toFixed(1)} seconds`,
      onclick: () => this.hear(seconds, take, span) }, `▶ ${seconds.toFixed(1)} s`);
    this.ready.then(() => {
      node.disabled = !this.takes[take ?? this.heard].voices[0].sourceAt(seconds, this.hasFiles);
      if (node.disabled) node.title = "This moment is not in the page, and the file that was measured is out of reach.";
    });
    return node;
  }
  close() {
    this.pause();
    this.turn++;
    for (const role of ["sounding", "chosen"]) if (Player[role] === this) Player[role] = null;
    this.voices.forEach((voice) => voice.close());
  }
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=range]), select") || event.ctrlKey || event.metaKey || event.altKey;
  if (!isTyping && /^[1-9]$/.test(event.key)) Player.chosen?.switchTo(Number(event.key) - 1);
});
