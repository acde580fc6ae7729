// What both players show: the play button, the position, and any word about playback.
const LOAD_TROUBLE = "A clip did not load. Trying again.";

function showTransport(playing, seconds, duration) {
  setText("play", playing ? "Pause" : "Play");
  Object.assign(byId("position"), { max: duration, value: seconds });
  byId("position").setAttribute("aria-valuetext", `${Math.round(seconds)} seconds`);
  setText("clock", `${Math.floor(seconds / 60)}:${String(Math.floor(seconds % 60)).padStart(2, "0")}`);
}

function tellOfPlayback(text) {
  setText("playback", text);
  byId("playback").hidden = !text;
}

function connectTransport(player) {
  const SEEK_SECONDS = { ArrowLeft: -1, ArrowRight: 1 };
  byId("play").addEventListener("click", () => player.setPlaying(!player.playing));
  byId("position").addEventListener("input", (event) => player.seek(Number(event.target.value)));
  byId("position").addEventListener("keydown", (event) => {
    if (!SEEK_SECONDS[event.key]) return;
    event.preventDefault();
    player.seek(Math.min(Math.max(Number(event.target.value) + SEEK_SECONDS[event.key], 0), Number(event.target.max)));
  });
}
