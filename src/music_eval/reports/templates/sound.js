// One file's sound: the file itself where the browser can reach it, and any embedded excerpts.
const nextEvent = (node, ...names) =>
  new Promise((resolve) => names.forEach((name) => node.addEventListener(name, () => resolve(name), { once: true })));

// A server that ignores Range requests lets no player seek, so its file is fetched whole.
async function seekableAddress(link) {
  if (!location.protocol.startsWith("http")) return link;
  const reply = await fetch(link, { headers: { Range: "bytes=0-0" }, cache: "no-store" });
  if (reply.status === 206) return link;
  return reply.ok ? URL.createObjectURL(await reply.blob()) : null;
}

async function openFile(link) {
  const url = await seekableAddress(link).catch(() => null);
  if (!url) return null;
  const probe = html("audio", { preload: "metadata", src: url });
  const outcome = await nextEvent(probe, "loadedmetadata", "error"), end = probe.duration;
  probe.removeAttribute("src");
  probe.load();
  return outcome === "error" ? null : { url, start: 0, end, isFile: true };
}

class Sound {
  // `links` are ways to one file, and `problem` says why there is none.
  constructor({ links = [], excerpts = [], problem = "" }) {
    this.problem = problem || "its file is out of this page's reach, or this browser cannot decode it";
    this.file = null;
    this.excerpts = excerpts.map(({ start_seconds, end_seconds, type, data }) => ({
      url: URL.createObjectURL(new Blob([bytesOf(data)], { type })), start: start_seconds, end: end_seconds,
    }));
    this.ready = this.find(links);
  }
  async find(links) {
    for (const link of links) this.file ??= await openFile(link);
  }
  excerptAt(seconds) {
    return this.excerpts.find(({ start, end }) => start <= seconds && seconds < end);
  }
  release() {
    this.ready.then(() => [this.file, ...this.excerpts].forEach((source) => source && URL.revokeObjectURL(source.url)));
  }
}
