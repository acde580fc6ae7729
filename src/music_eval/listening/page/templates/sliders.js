// The questions of a MUSHRA trial: a slider for each signal, which moves only while it is the one heard.
const LETTERS = "ABCDEFGHIJKLMNOPQSTUVWXYZ"; // R is the reference
const TICK_MILLISECONDS = 100;
const SLIDER_WAIT_MILLISECONDS = 250;

// The same rater always gets the same places, so that a reload moves nothing.
function shuffled(items, seedText) {
  let state = hashOf(seedText);
  const random = () => {
    state = (state + 0x9e3779b9) | 0;
    const mixed = Math.imul(state ^ (state >>> 16), 0x85ebca6b);
    return (Math.imul(mixed ^ (mixed >>> 13), 0xc2b2ae35) >>> 0) / 2 ** 32;
  };
  return items.map((item) => [random(), item]).sort(([one], [other]) => one - other).map(([, item]) => item);
}

function bandOf(rating) {
  const { labels, high } = study.scale;
  return labels[Math.min(labels.length - 1, Math.floor((labels.length * rating) / high))];
}

// Fetches and decodes a trial's signals, and joins their mixer to the controls.
class LoopPlayer {
  constructor(events) {
    this.events = events;
    this.mixer = null;
    connectTransport(this);
    for (const end of ["start", "end"]) {
      byId(`loop-${end}`).addEventListener("input", () => this.showLoop(end));
      byId(`loop-${end}`).addEventListener("change", () => this.mixer?.setLoop(...this.showLoop(end)));
    }
    setInterval(() => this.tick(), TICK_MILLISECONDS);
  }
  get playing() {
    return Boolean(this.mixer?.playing);
  }
  async decoded({ name, file }) {
    const reply = await fetch(located(file));
    return [name, await this.context.decodeAudioData(await reply.arrayBuffer())];
  }
  async load(trial) {
    this.mixer?.stop();
    this.context ??= new AudioContext({ sampleRate: study.sample_rate });
    Object.assign(this, { trial, mixer: null, wanted: null, duration: trial.clips[0].seconds });
    const top = Math.ceil(this.duration * 10) / 10, visit = (this.visit = {});
    Object.assign(byId("loop-start"), { max: top, value: 0 });
    Object.assign(byId("loop-end"), { max: top, value: top });
    this.showLoop("end");
    showTransport(false, 0, this.duration);
    tellOfPlayback("");
    while (!this.mixer) {
      const buffers = await Promise.all(trial.clips.map((clip) => this.decoded(clip))).catch(() => null);
      if (visit !== this.visit) return;
      tellOfPlayback(buffers ? "" : LOAD_TROUBLE);
      if (buffers) this.mixer = new Mixer(this.context, Object.fromEntries(buffers));
      else await pause(RETRY_MILLISECONDS).then(this.events.onLoadError);
    }
    this.mixer.setLoop(...this.showLoop("end"));
    if (this.wanted) this.choose(this.wanted);
    this.events.onHeard();
  }
  // The end that was moved stops short of the other. Returns both, in seconds.
  showLoop(moved) {
    const [start, end] = [byId("loop-start"), byId("loop-end")];
    if (moved === "start") start.value = Math.min(start.value, end.value - SHORTEST_LOOP_SECONDS);
    else end.value = Math.max(end.value, Number(start.value) + SHORTEST_LOOP_SECONDS);
    for (const input of [start, end]) setText(`${input.id}-time`, `${Number(input.value).toFixed(1)} s`);
    return [Number(start.value), Number(end.value)];
  }
  tick() {
    if (!this.mixer) return;
    const passed = this.context.currentTime - this.counted;
    this.counted = this.context.currentTime;
    showTransport(this.playing, this.mixer.position(), this.duration);
    if (this.playing && passed > 0) this.events.onHeard(this.mixer.selected, passed);
  }
  seek(seconds) {
    this.mixer?.seek(seconds);
  }
  setPlaying(playing) {
    // A browser lets sound start only from a click or a key, which may come before the signals do.
    if (playing) this.context.resume();
    if (!this.mixer) {
      this.wanted = playing ? this.wanted ?? "reference" : null;
      return;
    }
    this.tick();
    if (playing) this.mixer.start();
    else this.mixer.stop();
    this.tick();
    this.events.onHeard();
  }
  choose(name) {
    this.wanted = name;
    this.tick();
    this.mixer?.select(name);
    this.setPlaying(true);
  }
}

class Questions {
  constructor(events) {
    this.events = events;
    this.player = new LoopPlayer(events);
    byId("reference").addEventListener("click", () => this.player.choose("reference"));
  }
  show(trial, _, rater) {
    this.rows = shuffled(trial.questions, `${trial.id}|${rater}`).map((name, at) => this.row(name, LETTERS[at]));
    const bands = html("div", { class: "bands" }, study.scale.labels.map((label) => html("span", {}, label)));
    const heading = html("div", { class: "signal", "aria-hidden": "true" }, bands);
    byId("criteria").replaceChildren(heading, ...this.rows.map((row) => row.node));
    this.player.load(trial);
  }
  row(name, letter) {
    const rate = () => slider.disabled || this.events.onRate(name, Number(slider.value), SLIDER_WAIT_MILLISECONDS);
    const button = html("button", {
      type: "button", "aria-label": `Play ${letter}`, "aria-keyshortcuts": letter,
      onclick: () => this.player.choose(name),
    }, letter);
    // A click or tap on the thumb moves nothing, but is a rating all the same.
    const slider = html("input", {
      type: "range", min: study.scale.low, max: study.scale.high, "aria-label": `Rating of ${letter}`,
      oninput: rate, onpointerup: rate,
    });
    const score = html("output", { "aria-hidden": "true" });
    const node = html("div", { class: "signal", "data-signal": name }, button, slider, score);
    return { name, letter, button, slider, score, node };
  }
  // Shows the ratings and which slider is live. Returns what the rater has to do next.
  update(ratings, secondsToGo) {
    const selected = this.player.mixer?.selected;
    byId("reference").setAttribute("aria-pressed", String(selected === "reference"));
    for (const { name, button, slider, score, node } of this.rows) {
      const rating = ratings[name], isRated = rating !== undefined;
      button.setAttribute("aria-pressed", String(name === selected));
      slider.disabled = name !== selected || secondsToGo(name) + secondsToGo("reference") > 0;
      if (isRated && Number(slider.value) !== rating) slider.value = rating;
      slider.setAttribute("aria-valuetext", isRated ? `${rating}, ${bandOf(rating)}` : "not rated");
      score.textContent = rating ?? "–";
      node.classList.toggle("unrated", !isRated);
      if (slider === this.awaited && !slider.disabled) {
        this.awaited = null;
        slider.focus();
      }
    }
    if (!selected) return "Loading…";
    if (secondsToGo("reference")) return `Listen to the reference first, for ${Math.ceil(secondsToGo("reference"))} s more.`;
    if (secondsToGo(selected)) return `Listen for ${Math.ceil(secondsToGo(selected))} s more.`;
    const unrated = this.rows.filter((row) => ratings[row.name] === undefined);
    return `Play and rate ${unrated.map((row) => row.letter).join(", ")}.`;
  }
  // Returns whether the key was used. A letter also hands the keyboard to that signal's slider.
  press(key) {
    const row = this.rows.find(({ letter }) => letter === key);
    if (!row && key !== "R") return false;
    this.awaited = row?.slider;
    byId("heading").focus({ preventScroll: true });
    this.player.choose(row?.name ?? "reference");
    return true;
  }
}
