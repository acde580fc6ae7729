// Plays decoded signals in step, to the sample, with one of them audible. As ITU-R BS.1534 asks,
// every start, stop, switch and loop has 5 ms raised-cosine fades, and no two signals overlap.
const FADE_SECONDS = 0.005;
const SHORTEST_LOOP_SECONDS = 0.5;
// How far ahead a change is planned, so that the audio thread gets it in time.
const LEAD_SECONDS = 0.03;
const raisedCosine = (share) => (1 - Math.cos(Math.PI * share)) / 2;
const FADE_IN = Float32Array.from({ length: 257 }, (_, at) => raisedCosine(at / 256));
const FADE_OUT = FADE_IN.slice().reverse();

class Mixer {
  // `buffers` maps names to AudioBuffers of one length.
  constructor(context, buffers) {
    Object.assign(this, { context, buffers, voices: null, offset: 0, free: 0 });
    this.selected = Object.keys(buffers)[0];
    this.duration = buffers[this.selected].duration;
    this.setLoop(0, this.duration);
  }
  get playing() {
    return Boolean(this.voices);
  }
  position(time = this.context.currentTime) {
    const played = this.playing ? Math.max(0, time - this.began) : 0;
    return this.loop.start + ((this.offset - this.loop.start + played) % (this.loop.end - this.loop.start));
  }
  onFrame(seconds) {
    return Math.round(seconds * this.context.sampleRate) / this.context.sampleRate;
  }
  // Returns when the next fade can begin, and keeps that time for it.
  reserveFade() {
    const time = this.onFrame(Math.max(this.context.currentTime + LEAD_SECONDS, this.free));
    // Curves on one gain must not touch, so a frame lies between them.
    this.free = time + FADE_SECONDS + 1 / this.context.sampleRate;
    return time;
  }
  fade(curve, time = this.reserveFade()) {
    this.voices[this.selected].gain.setValueCurveAtTime(curve, time, FADE_SECONDS);
  }
  // Returns the looped part of a signal, faded at both ends.
  excerpt(buffer) {
    const rate = buffer.sampleRate, first = Math.round(this.loop.start * rate), last = Math.round(this.loop.end * rate);
    const part = this.context.createBuffer(buffer.numberOfChannels, last - first, rate), ramp = FADE_SECONDS * rate;
    for (let channel = 0; channel < buffer.numberOfChannels; channel++) {
      const samples = part.getChannelData(channel);
      samples.set(buffer.getChannelData(channel).subarray(first, last));
      for (let at = 0; at < Math.min(ramp, samples.length); at++) {
        samples[at] *= raisedCosine(at / ramp);
        samples[samples.length - 1 - at] *= raisedCosine(at / ramp);
      }
    }
    return part;
  }
  start() {
    if (this.playing) return;
    this.excerpts ??= Object.entries(this.buffers).map(([name, buffer]) => [name, this.excerpt(buffer)]);
    const voices = this.excerpts.map(([name, buffer]) => {
      const source = new AudioBufferSourceNode(this.context, { buffer, loop: true });
      const volume = new GainNode(this.context, { gain: 0 });
      source.connect(volume).connect(this.context.destination);
      return [name, { source, gain: volume.gain }];
    });
    this.voices = Object.fromEntries(voices);
    this.began = this.reserveFade();
    for (const [, { source }] of voices) source.start(this.began, this.onFrame(this.offset - this.loop.start));
    this.fade(FADE_IN, this.began);
  }
  stop() {
    if (!this.playing) return;
    this.fade(FADE_OUT);
    this.offset = this.position(this.free);
    for (const { source } of Object.values(this.voices)) source.stop(this.free);
    this.voices = null;
  }
  select(name) {
    const switches = this.playing && name !== this.selected;
    if (switches) this.fade(FADE_OUT);
    this.selected = name;
    if (switches) this.fade(FADE_IN);
  }
  seek(seconds, loop = this.loop) {
    const wasPlaying = this.playing;
    this.stop();
    if (loop !== this.loop) Object.assign(this, { loop, excerpts: null });
    const wanted = seconds ?? this.offset;
    this.offset = wanted >= loop.start && wanted < loop.end ? wanted : loop.start;
    if (wasPlaying) this.start();
  }
  setLoop(from, to) {
    const start = Math.max(0, Math.min(from, this.duration - SHORTEST_LOOP_SECONDS));
    const end = Math.min(this.duration, Math.max(to, start + SHORTEST_LOOP_SECONDS));
    this.seek(null, { start: this.onFrame(start), end: this.onFrame(end) });
  }
}
