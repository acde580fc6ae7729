// Streams one clip or two. Two play together with one muted, so a switch keeps its position.
const DRIFT_SECONDS = 0.03;
// Less than this of a clip is not worth switching to.
const REMNANT_SECONDS = 0.1;

class Switcher {
  constructor(names, { onHeard, onLoadError }) {
    this.sounds = Object.fromEntries(names.map((name) => [name, html("audio", { id: `audio-${name}`, preload: "auto" })]));
    this.side = names[0];
    this.last = 0;
    byId("trial").append(...Object.values(this.sounds));
    for (const [side, sound] of Object.entries(this.sounds)) {
      const isHeard = () => side === this.side;
      byId(`side-${side}`)?.addEventListener("click", () => this.choose(side));
      sound.addEventListener("timeupdate", () => {
        if (!isHeard()) return;
        const step = sound.currentTime - this.last;
        this.last = sound.currentTime;
        this.show();
        if (step > 0 && !sound.seeking) onHeard(side, step, this.last);
      });
      sound.addEventListener("seeking", () => isHeard() && (this.last = sound.currentTime));
      // The event may come late, when a switch has already started the clip again.
      sound.addEventListener("ended", () => isHeard() && sound.ended && this.setPlaying(false));
      sound.addEventListener("loadeddata", () => {
        const allLoad = !Object.values(this.sounds).some((each) => each.error);
        if (allLoad && byId("playback").textContent === LOAD_TROUBLE) tellOfPlayback("");
      });
      sound.addEventListener("error", async () => {
        tellOfPlayback(LOAD_TROUBLE);
        await pause(RETRY_MILLISECONDS);
        await onLoadError();
        if (!sound.error) return;
        sound.load();
        this.setPlaying(this.playing);
      });
    }
    connectTransport(this);
  }
  load(trial) {
    this.seconds = Object.fromEntries(trial.clips.map((clip) => [clip.name, clip.seconds]));
    for (const { name, file } of trial.clips) this.sounds[name].src = located(file);
    this.last = 0;
    this.waiting = null;
    tellOfPlayback("");
    this.unmute(trial.clips[0].name);
    this.setPlaying(false);
  }
  show() {
    showTransport(this.playing, this.sounds[this.side].currentTime, this.seconds?.[this.side] ?? 1);
  }
  seek(seconds) {
    this.last = seconds;
    this.waiting = null;
    for (const sound of Object.values(this.sounds)) sound.currentTime = seconds;
    this.setPlaying(this.playing);
  }
  setPlaying(playing) {
    this.playing = playing;
    if (playing && this.sounds[this.side].ended) {
      this.last = 0;
      for (const [side, sound] of Object.entries(this.sounds)) if (side !== this.waiting) sound.currentTime = 0;
    }
    for (const [side, sound] of Object.entries(this.sounds)) {
      // A play that a later pause or load supersedes is no fault.
      if (playing && side !== this.waiting && (side === this.side || !sound.ended)) sound.play().catch(() => {});
      else sound.pause();
    }
    this.show();
  }
  unmute(side) {
    this.side = side;
    for (const [each, sound] of Object.entries(this.sounds)) {
      sound.muted = each !== side;
      byId(`side-${each}`)?.setAttribute("aria-pressed", String(each === side));
    }
  }
  // A clip that is over at this position starts again, and the longer one waits where it was.
  choose(side) {
    const from = this.sounds[this.side], to = this.sounds[side];
    if (side !== this.side) {
      const returns = side === this.waiting, isOver = from.currentTime > this.seconds[side] - REMNANT_SECONDS;
      this.waiting = !returns && isOver && !from.ended ? this.side : null;
      if (!returns && from.ended) for (const sound of [from, to]) sound.currentTime = 0;
      else if (this.waiting) to.currentTime = 0;
      else if (!returns && Math.abs(to.currentTime - from.currentTime) > DRIFT_SECONDS) to.currentTime = from.currentTime;
      const news = this.waiting ? `Clip ${side} had ended, so it starts again. Clip ${this.side} keeps its place.` : "";
      if (!from.error && !to.error) tellOfPlayback(news);
    }
    this.last = to.currentTime;
    this.unmute(side);
    this.setPlaying(true);
  }
}
