// One case's sound: linked files, or embedded excerpts where the files are out of reach.
const LEAD_IN_SECONDS = 0.75;
const SIDE_NAMES = { audio: "Candidate", reference: "Reference" };

class Player {
  constructor(detail) {
    this.excerpts = detail.excerpts || [];
    this.links = detail.links || {};
    this.sides = [...new Set([this.links, ...this.excerpts.map((e) => e.sounds)].flatMap(Object.keys))];
    this.side = this.sides[0];
    this.excerpt = null;
    this.axis = null;
    this.sound = html("audio", { controls: "", preload: "none", src: this.links[this.side] });
    this.note = html("span", { class: "muted", role: "status" });
    this.buttons = this.sides.length < 2 ? [] : this.sides.map((side) => html("button", {
      type: "button", "aria-pressed": String(side === this.side), onclick: () => this.switchTo(side),
    }, SIDE_NAMES[side] ?? side));
    this.sound.addEventListener("timeupdate", () => this.axis?.playAt(this.position));
    this.sound.addEventListener("play", () =>
      document.querySelectorAll("audio").forEach((other) => other !== this.sound && other.pause()));
    this.sound.addEventListener("error", () => {
      this.note.textContent = "The audio cannot be played from here. --embed-audio puts excerpts into the page.";
    });
    this.node = html("div", { class: "player" }, this.sound, this.buttons, this.note);
  }
  get position() {
    return this.sound.currentTime + (this.excerpt?.start_seconds ?? 0);
  }
  load(seconds, play) {
    const embedded = this.excerpt?.sounds[this.side];
    if (!embedded) this.excerpt = null;
    const source = embedded ? `data:audio/wav;base64,${embedded}` : this.links[this.side];
    if (!source) return;
    if (this.sound.getAttribute("src") !== source) this.sound.src = source;
    this.note.textContent = embedded ? `Excerpt from ${shown(this.excerpt.start_seconds)} s` : "";
    this.sound.currentTime = Math.max(0, seconds - (this.excerpt?.start_seconds ?? 0));
    this.axis?.playAt(seconds);
    // A failed load is told by the error event, and a superseded one is no fault.
    if (play) this.sound.play().catch(() => {});
  }
  seek(seconds, finding = null) {
    this.excerpt = finding && this.excerpts.find((e) => e.start_seconds <= seconds && seconds < e.end_seconds);
    this.load(Math.max(this.excerpt?.start_seconds ?? 0, seconds - (finding ? LEAD_IN_SECONDS : 0)), true);
  }
  switchTo(side) {
    const seconds = this.position, playing = !this.sound.paused;
    this.side = side;
    this.buttons.forEach((button, at) => button.setAttribute("aria-pressed", String(this.sides[at] === side)));
    this.load(seconds, playing);
  }
}
