// The page's data, and the parts that a case is shown with in a run and in a comparison alike.
const index = JSON.parse(byId("index").textContent);
const decoded = new Map();
const storedDetail = (item) => JSON.parse(byId(`case-${item.row}`)?.textContent ?? "null");
const titleOf = (path) => index.declarations[path]?.title || path.slice(path.indexOf(".") + 1).replace(/[._]/g, " ");
const kindOf = (found) => `${found.source}:${found.code}`;
const signed = (value) => (value > 0 ? "+" : "") + shown(value);

function columnOf(path) {
  if (!decoded.has(path)) decoded.set(path, new Float32Array(bytesOf(index.columns[path]).buffer));
  return decoded.get(path);
}

function findingOf([kind, message, start_seconds, end_seconds]) {
  const [severity, source, code] = index.kinds[kind];
  return { severity, source, code, message, start_seconds, end_seconds };
}

const measureName = (path) => html("span", { class: "measure" }, titleOf(path), html("small", { class: "path" }, path));

// `change` says whether a comparison found it new or gone.
function findingItem(found, { player, take }) {
  return html("li", { class: found.severity },
    player && player.button(found.listen_seconds ?? found.start_seconds ?? 0, found.code, { take }),
    html("span", {}, html("strong", {}, [found.change, found.severity].filter(Boolean).join(" ")), " ", found.message, " ",
      html("small", { class: "path" }, kindOf(found))));
}

// Takes [name, text] pairs, and leaves out those without text.
const factList = (facts) => html("dl", { class: "facts" },
  facts.filter(([, text]) => text).map(([name, text]) => [html("dt", {}, name), html("dd", {}, html("bdi", {}, text))]));
