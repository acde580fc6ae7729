// A player of one or more takes. All of them run in step and one is heard, so a switch is instant.
const LEAD_IN_SECONDS = 0.75;
const MOST_DRIFT_SECONDS = 0.03;
const clockText = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;

class Player {
  static latest = null;

  // A take is { label, sound, lag }. `advice` ends the message for a sound that cannot be had.
  constructor(takes, { start = 0, end = null, heard = 0, advice = "" } = {}) {
    this.takes = takes.map((take) => ({ lag: 0, ...take, source: null, audio: html("audio", { preload: "metadata" }) }));
    Object.assign(this, { start, end, heard, advice, until: end, time: start, playing: false, loading: false, turn: 0, listeners: [] });
    this.toggle = html("button", { type: "button", class: "play", onclick: () => this.playOrPause() });
    this.slider = html("input", { type: "range", min: start, max: start, step: "any", "aria-label": "Position",
      oninput: () => this.load(Number(this.slider.value), this.playing) });
    this.clock = html("span", { class: "clock" });
    this.note = html("p", { class: "muted", role: "status" });
    this.buttons = this.takes.map(({ label }, at) =>
      html("button", { type: "button", title: at < 9 && `Key ${at + 1}`, onclick: () => this.switchTo(at) }, label));
    this.node = html("div", { class: "deck" }, this.toggle, this.slider, this.clock,
      takes.length > 1 && html("span", { class: "takes", role: "group", "aria-label": "What to hear" }, this.buttons),
      this.note, this.takes.map((take) => take.audio));
    for (const take of this.takes) {
      take.audio.addEventListener("timeupdate", () => take === this.take && this.follow());
      take.audio.addEventListener("ended", () => take === this.take && !this.loading && this.finish());
    }
    this.show();
    this.ready = Promise.all(takes.map(({ sound }) => sound.ready)).then(() => this.prepare());
  }
  get take() {
    return this.takes[this.heard];
  }
  prepare() {
    const sourcesOf = ({ sound }) => (sound.file ? [sound.file] : sound.excerpts);
    const ends = this.takes.flatMap((take) => sourcesOf(take).map(({ end }) => end - take.lag));
    this.slider.max = this.end ?? Math.max(this.start, ...ends);
    this.takes.forEach((take, at) => (this.buttons[at].disabled = !sourcesOf(take).length));
    this.toggle.disabled = this.slider.disabled = !ends.length;
    if (ends.length && this.buttons[this.heard].disabled) this.heard = this.buttons.findIndex((button) => !button.disabled);
    this.isPrepared = true;
    this.load(this.start, false);
  }
  // Files are heard where every take has one; otherwise excerpts, so that like meets like.
  sourceOf({ sound, lag }, seconds) {
    const excerpt = sound.excerptAt(Math.max(0, seconds + lag));
    return (this.takes.every((take) => take.sound.file) ? sound.file : excerpt ?? sound.file) ?? null;
  }
  async cue(take, seconds) {
    const { audio } = take, source = (take.source = this.sourceOf(take, seconds));
    audio.pause();
    if (!source) return;
    if (audio.getAttribute("src") !== source.url) audio.src = source.url;
    if (!audio.readyState && !audio.error) await nextEvent(audio, "loadedmetadata", "error", "emptied");
    if (take.source !== source) return;
    audio.currentTime = Math.max(0, seconds + take.lag - source.start);
    if (audio.seeking) await nextEvent(audio, "seeked", "error", "emptied");
  }
  async load(seconds, play) {
    const turn = ++this.turn, { sound, lag } = this.take;
    if (!this.sourceOf(this.take, seconds) && sound.excerpts.length) {
      seconds = (sound.excerpts.find(({ start }) => start > seconds + lag) ?? sound.excerpts[0]).start - lag + 1e-6;
    }
    if (play && Player.latest !== this) {
      Player.latest?.pause();
      Player.latest = this;
    }
    Object.assign(this, { time: seconds, loading: true, playing: play && Boolean(this.sourceOf(this.take, seconds)) });
    const cued = Promise.all(this.takes.map((take) => this.cue(take, seconds)));
    this.show();
    await cued;
    if (turn !== this.turn) return;
    this.loading = false;
    if (!this.playing) return;
    // A take that has already ended would start over. A play that a pause cuts short is no fault.
    for (const { source, audio, lag } of this.takes) if (source && seconds + lag < source.end) audio.play().catch(() => {});
    if (this.take.audio.paused) return this.finish();
    const animate = () => turn === this.turn && this.playing && (this.follow(), requestAnimationFrame(animate));
    animate();
  }
  async play(seconds, { take = this.heard, until = this.end } = {}) {
    if (!this.isPrepared) await this.ready;
    if (!this.buttons[take].disabled) this.heard = take;
    this.until = until;
    this.load(seconds, true);
  }
  // Plays a moment with a short run-up, where its source has one.
  hear(seconds, take = this.heard, { until, leadIn = LEAD_IN_SECONDS } = {}) {
    const own = this.takes[take], earliest = (this.sourceOf(own, seconds)?.start ?? 0) - own.lag;
    this.play(Math.max(earliest, seconds - leadIn, 0), { take, until: until ?? this.end });
  }
  pause() {
    this.playing = false;
    this.takes.forEach(({ audio }) => audio.pause());
    this.show();
  }
  finish() {
    this.pause();
    this.finishedAt = this.time;
  }
  playOrPause() {
    if (this.playing) return this.pause();
    const { source, sound } = this.take, hasMore = source && !source.isFile && sound.excerpts.some(({ start }) => start >= source.end);
    const next = hasMore ? source.end : this.start;
    this.play(this.finishedAt === this.time && !this.resumes ? next : this.time);
  }
  follow() {
    const { source, audio, lag } = this.take;
    if (this.loading || !this.playing || !source) return;
    this.time = audio.currentTime + source.start - lag;
    // After one line or finding, play goes on; after the player's own span, it starts over.
    this.resumes = this.until !== null && this.until !== this.end && this.time >= this.until;
    if (this.until !== null && this.time >= this.until) this.finish();
    else this.show();
  }
  switchTo(at) {
    if (!this.buttons[at] || this.buttons[at].disabled) return;
    this.follow();
    this.heard = at;
    const { source, audio, lag } = this.take, due = source && this.time + lag - source.start;
    if (!source || (this.playing && audio.paused)) return this.load(this.time, this.playing);
    if (this.playing && Math.abs(audio.currentTime - due) > MOST_DRIFT_SECONDS) audio.currentTime = Math.max(0, due);
    this.show();
  }
  noteText() {
    const absent = this.isPrepared ? this.takes.filter(({ sound }) => !sound.file && !sound.excerpts.length) : [];
    const { source } = this.take, name = ({ label }) => (this.takes.length > 1 ? label : "This sound");
    const excerpt = source && !source.isFile && `An embedded excerpt, from ${source.start.toFixed(1)} to ${source.end.toFixed(1)} s.`;
    return [excerpt, ...absent.map((take) => `${name(take)} cannot be played: ${take.sound.problem}.`), absent.length && this.advice]
      .filter(Boolean).join(" ");
  }
  show() {
    const setText = (node, text) => node.textContent !== text && (node.textContent = text);
    this.takes.forEach(({ audio }, at) => {
      audio.muted = at !== this.heard;
      this.buttons[at].setAttribute("aria-pressed", String(at === this.heard));
    });
    // Browser extensions and scripts take a player's first element for its sound.
    if (this.note.nextSibling !== this.take.audio) this.note.after(this.take.audio);
    setText(this.toggle, this.playing ? "❚❚" : "▶");
    this.toggle.setAttribute("aria-label", this.playing ? "Pause" : "Play");
    this.slider.value = this.time;
    setText(this.clock, `${clockText(Math.max(0, this.time))} / ${clockText(Number(this.slider.max))}`);
    setText(this.note, this.noteText());
    if (this.turn > 1) this.listeners.forEach((listener) => listener(this.time));
  }
  // A ▶ for one moment. It is disabled if neither a file nor an excerpt holds that moment.
  button(seconds, what, { take, ...span } = {}) {
    const node = html("button", { type: "button", class: "hear", "aria-label": `Hear ${what} at ${seconds.toFixed(1)} seconds`,
      onclick: () => this.hear(seconds, take, span) }, `▶ ${seconds.toFixed(1)} s`);
    this.ready.then(() => {
      node.disabled = !this.sourceOf(this.takes[take ?? this.heard], seconds);
      if (node.disabled) node.title = "This moment is not in the page, and its file is out of reach.";
    });
    return node;
  }
  close() {
    this.pause();
    this.turn++;
    if (Player.latest === this) Player.latest = null;
    for (const { audio, sound } of this.takes) {
      audio.removeAttribute("src");
      audio.load();
      sound.release();
    }
  }
}

document.addEventListener("keydown", (event) => {
  const isTyping = event.target.matches("input:not([type=range]), select") || event.ctrlKey || event.metaKey || event.altKey;
  if (!isTyping && /^[1-9]$/.test(event.key)) Player.latest?.switchTo(Number(event.key) - 1);
});
