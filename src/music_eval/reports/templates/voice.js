// One file within a player. Second t of the player's clock is second `lag + stretch * t` of the file.
const IN_STEP_SECONDS = 0.012;
const MOST_CAUGHT_UP_SECONDS = 0.4;
const CATCH_UP_SECONDS = 0.6;
// How much a voice may hurry or dawdle. One that is heard must not be heard to.
const MOST_HASTE = { muted: 0.25, heard: 0.03 };

class Voice {
  constructor({ sound, file, lag = 0, stretch = 1 }) {
    Object.assign(this, { sound, file, lag, stretch, source: null, audio: html("audio", { preload: "metadata" }) });
  }
  inFile(seconds) {
    return this.lag + this.stretch * seconds;
  }
  onClock(seconds) {
    return (seconds - this.lag) / this.stretch;
  }
  get time() {
    return this.onClock(this.audio.currentTime + this.source.start);
  }
  sourceAt(seconds, prefersFile) {
    // An excerpt starts at a whole frame, which may lie just after the moment that it was cut for.
    const { sound } = this, excerpt = sound.excerptAt(Math.max(0, this.inFile(seconds)) + 0.001);
    return (prefersFile ? sound.file : excerpt ?? sound.file) ?? null;
  }
  holds(seconds) {
    return Boolean(this.source) && this.inFile(seconds) < this.source.end;
  }
  async cue(seconds, prefersFile) {
    const { audio } = this, source = (this.source = this.sourceAt(seconds, prefersFile));
    audio.pause();
    if (!source) return;
    if (audio.getAttribute("src") !== source.url) audio.src = source.url;
    if (!audio.readyState && !audio.error) await nextEvent(audio, "loadedmetadata", "error", "emptied");
    if (this.source !== source) return;
    audio.playbackRate = 1;
    audio.currentTime = Math.max(0, this.inFile(seconds) - source.start);
    if (audio.seeking) await nextEvent(audio, "seeked", "error", "emptied");
  }
  // A seek stops the sound for a moment, so a voice gets into step by running faster or slower.
  keepUpWith(leader) {
    const { audio, source } = this, seconds = leader.time;
    if (audio.paused || audio.seeking || !this.holds(seconds)) return;
    const due = Math.max(0, this.inFile(seconds) - source.start), behind = due - audio.currentTime;
    const isFar = Math.abs(behind) > MOST_CAUGHT_UP_SECONDS, most = MOST_HASTE[audio.muted ? "muted" : "heard"];
    const haste = isFar || Math.abs(behind) < IN_STEP_SECONDS ? 0 : Math.max(-most, Math.min(most, behind / CATCH_UP_SECONDS));
    if (isFar) audio.currentTime = due;
    audio.playbackRate = (this.stretch / leader.stretch) * (1 + haste);
  }
  close() {
    this.audio.removeAttribute("src");
    this.audio.load();
    this.sound.release();
  }
}
