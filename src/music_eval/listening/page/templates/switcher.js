// Both clips play together and one is muted, so a switch is instant and keeps its position.
const SIDES = ["A", "B"];
const DRIFT_SECONDS = 0.03;

class Switcher {
  constructor(onHeard) {
    this.sounds = { A: byId("audio-A"), B: byId("audio-B") };
    this.side = "A";
    this.last = 0;
    for (const side of SIDES) {
      const sound = this.sounds[side], isHeard = () => side === this.side;
      byId(`side-${side}`).addEventListener("click", () => this.choose(side, true));
      sound.addEventListener("timeupdate", () => {
        if (!isHeard()) return;
        const step = sound.currentTime - this.last;
        this.last = sound.currentTime;
        this.showPosition();
        if (step > 0 && step < 1 && !sound.seeking) onHeard(side, step);
      });
      sound.addEventListener("loadedmetadata", () => { this.showPosition(); onHeard(side, 0); });
      sound.addEventListener("ended", () => isHeard() && this.setPlaying(false));
      sound.addEventListener("error", () => {
        byId("saving").textContent = "A clip did not load; trying again.";
        setTimeout(() => {
          if (sound.error) sound.load();
          this.setPlaying(this.playing);
        }, RETRY_MILLISECONDS);
      });
    }
    byId("play").addEventListener("click", () => this.setPlaying(!this.playing));
    byId("position").addEventListener("input", (event) => this.seek(Number(event.target.value)));
  }
  load(trial) {
    this.sounds.A.src = trial.audio_a + location.search;
    this.sounds.B.src = trial.audio_b + location.search;
    this.last = 0;
    this.choose("A", false);
  }
  showPosition() {
    const { currentTime, duration } = this.sounds[this.side];
    Object.assign(byId("position"), { max: duration || 1, value: currentTime });
    byId("position").setAttribute("aria-valuetext", `${Math.round(currentTime)} seconds`);
    byId("clock").textContent = `${Math.floor(currentTime / 60)}:${String(Math.floor(currentTime % 60)).padStart(2, "0")}`;
  }
  seek(seconds) {
    this.last = seconds;
    for (const side of SIDES) this.sounds[side].currentTime = seconds;
  }
  setPlaying(playing) {
    this.playing = playing;
    if (playing && this.sounds[this.side].ended) this.seek(0);
    // A play that a later pause or load supersedes is no fault.
    for (const sound of Object.values(this.sounds)) playing && !sound.ended ? sound.play().catch(() => {}) : sound.pause();
    byId("play").textContent = playing ? "Pause" : "Play";
  }
  choose(side, play) {
    const seconds = this.sounds[this.side].currentTime, sound = this.sounds[side];
    if (Math.abs(sound.currentTime - seconds) > DRIFT_SECONDS) sound.currentTime = seconds;
    this.side = side;
    this.last = sound.currentTime;
    for (const each of SIDES) {
      this.sounds[each].muted = each !== side;
      byId(`side-${each}`).setAttribute("aria-pressed", String(each === side));
    }
    this.setPlaying(play);
  }
}
