// One file's sound: the file that was measured where the page can reach it, and any embedded excerpts.
const KEPT_FOLDER = "./.audio/kept/";
const MOST_HASHED_BYTES = 256 << 20;
const CHANGED = "its file has changed since it was measured";
const MOVED = "its file or this page has been moved";
const nextEvent = (node, ...names) =>
  new Promise((resolve) => names.forEach((name) => node.addEventListener(name, () => resolve(name), { once: true })));

async function sha256Of(blob) {
  const digest = new Uint8Array(await crypto.subtle.digest("SHA-256", await blob.arrayBuffer()));
  return Array.from(digest, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

// Returns the address to play, and whether its content is known to be that of `sha256`.
// Only a served page may read a file's bytes, and only a secure one may hash them.
async function reach(link, sha256) {
  if (!location.protocol.startsWith("http")) return { url: link };
  const probe = await fetch(link, { headers: { Range: "bytes=0-0" }, cache: "no-store" });
  if (!probe.ok) return {};
  const seeks = probe.status === 206, size = Number(probe.headers.get("Content-Range")?.split("/")[1] ?? 0);
  const canHash = Boolean(sha256 && crypto.subtle) && size <= MOST_HASHED_BYTES;
  if (seeks && !canHash) return { url: link };
  // A server that ignores Range requests lets no player seek, so its file is fetched whole too.
  const blob = await (seeks ? await fetch(link, { cache: "no-cache" }) : probe).blob();
  if (canHash && (await sha256Of(blob)) !== sha256) return { problem: CHANGED };
  return { url: URL.createObjectURL(blob), isChecked: canHash };
}

async function lengthOf(url) {
  const probe = html("audio", { preload: "metadata", src: url });
  await nextEvent(probe, "loadedmetadata", "error");
  const seconds = probe.duration;
  probe.removeAttribute("src");
  probe.load();
  return seconds;
}

class Sound {
  // `place` is [folder, name, sha256, isCopy]. Without a folder, the name says why there is no file.
  constructor([folder, name, sha256, isCopy], excerpts = []) {
    this.problem = folder === null ? name : MOVED;
    this.file = null;
    this.excerpts = excerpts.map(({ start_seconds, end_seconds, type, data }) => ({
      url: URL.createObjectURL(new Blob([bytesOf(data)], { type })), start: start_seconds, end: end_seconds,
    }));
    const ways = folder === null ? [] : index.folders[folder].map((way) => ({ link: way + name, sha256, isCopy }));
    const kept = sha256 && { link: KEPT_FOLDER + sha256 + (name.match(/\.[^.]*$/) ?? ""), isCopy: true };
    this.ready = this.find(kept ? [kept, ...ways] : ways);
  }
  async find(ways) {
    for (const { link, sha256, isCopy } of ways) {
      const { url, problem = this.problem, isChecked = isCopy } = await reach(link, sha256).catch(() => ({}));
      this.problem = problem;
      // Excerpts are known to be what was measured. Whatever lies at the path may be anything.
      if (!url || (!isChecked && this.excerpts.length)) continue;
      const end = await lengthOf(url);
      if (end > 0 && end < Infinity) return (this.file = { url, start: 0, end, isFile: true, isChecked });
      if (!Number.isNaN(end)) this.problem = "its file holds no sound that this browser can play";
    }
  }
  get sources() {
    return this.file ? [this.file] : this.excerpts;
  }
  excerptAt(seconds) {
    return this.excerpts.find(({ start, end }) => start <= seconds && seconds < end);
  }
  release() {
    this.ready.then(() => [this.file, ...this.excerpts].forEach((source) => source && URL.revokeObjectURL(source.url)));
  }
}
