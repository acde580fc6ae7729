// The list of cases: search, filters, order and paging.
const PAGE_ROWS = 50;
const STATUS_ORDER = ["fail", "warning", "pass"];
const cases = index.cases.map(([id, status, prompt, codes], row) => ({ id, status, prompt, codes, row }));
const decoded = new Map();
let matching = [], listed = 0;

function columnOf(path) {
  if (!decoded.has(path)) decoded.set(path, new Float32Array(bytesOf(index.columns[path]).buffer));
  return decoded.get(path);
}

function offer(id, options) {
  byId(id).append(...options.map(([value, text]) => html("option", { value }, text)));
}

function caseRow(item) {
  const path = byId("sort").value, value = Object.hasOwn(index.columns, path) && shown(columnOf(path)[item.row]);
  return fold({ class: `case ${item.status}`, "data-row": item.row }, [
    html("span", { class: "badge" }, item.status), html("strong", {}, item.id),
    html("span", { class: "muted" }, [...new Set(item.codes)].join(", ") || item.prompt),
    value && html("span", { class: "value" }, `${value} ${index.declarations[path].unit}`),
  ], () => caseDetail(item.row));
}

function listMore() {
  byId("list").append(...matching.slice(listed, (listed += PAGE_ROWS)).map(caseRow));
  byId("more").hidden = listed >= matching.length;
}

function comparison() {
  const path = byId("sort").value, sign = byId("descending").checked ? -1 : 1;
  if (path === "status") return (a, b) => sign * (STATUS_ORDER.indexOf(a.status) - STATUS_ORDER.indexOf(b.status));
  if (path === "id") {
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    return (a, b) => sign * compare(a.id, b.id);
  }
  const values = columnOf(path);
  return (a, b) => Number.isNaN(values[a.row]) - Number.isNaN(values[b.row]) || sign * (values[a.row] - values[b.row]) || 0;
}

const labelled = index.groups.flatMap(([dimension, values]) => values.map(([value, rows]) => [`${dimension}: ${value}`, rows]));

function filterCases() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const [status, label, code] = ["status", "label", "finding"].map((id) => byId(id).value);
  const members = label && new Set(labelled[label][1]);
  const text = (item) => (item.text ??= [item.id, item.prompt, ...item.codes].join(" ").toLowerCase());
  matching = cases.filter((item) => (!status || item.status === status) && (!members || members.has(item.row))
    && (!code || item.codes.includes(code)) && words.every((word) => text(item).includes(word))).sort(comparison());
  byId("count").textContent = `${matching.length} of ${cases.length} case(s). ${index.note}`;
  byId("list").replaceChildren();
  listed = 0;
  listMore();
}

function counted(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) || 0) + 1);
  return [["", "any"], ...[...counts].sort().map(([value, count]) => [value, `${value} (${count})`])];
}

offer("status", counted(cases.map((item) => item.status)));
offer("finding", counted(cases.flatMap((item) => [...new Set(item.codes)])));
offer("label", [["", "any"], ...labelled.map(([name, rows], at) => [at, `${name} (${rows.length})`])]);
offer("sort", [["status", "failures first"], ["id", "id"], ...Object.keys(index.columns).map((path) => [path, path])]);
byId("filters").addEventListener("input", filterCases);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", listMore);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("search").focus();
  }
});
filterCases();
if (matching.length === 1 || matching[0]?.status !== "pass") byId("list").firstChild?.setAttribute("open", "");
