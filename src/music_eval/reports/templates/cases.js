// The table of cases: search, filters, order, columns and paging, all read from the address.
const PAGE_ROWS = 50;
const MOST_COLUMNS = 6;
const FILTERS = ["status", "label", "finding"];
const cases = index.cases.map(([id, status, prompt, findings, files, texts], row) =>
  ({ id, status, prompt: index.texts[prompt], texts: index.texts[texts], findings: findings.map(findingOf), files, row, labels: [] }));
const members = new Map([...index.groups, ...index.facets].flatMap(([name, values]) => values.map(([value, rows]) => [`${name}: ${value}`, rows])));
for (const [name, values] of index.groups) for (const [value, rows] of values) for (const row of rows) cases[row].labels.push(`${name}: ${value}`);
const isColumn = (path) => Object.hasOwn(index.columns, path);
let matching = [], listed = 0, columns = [], listedFor = null;

function offer(id, options) {
  for (const [value, text] of options) byId(id).append(html("option", { value }, text));
}

function closeDetail(node) {
  node.players?.forEach((player) => player.close());
  node.players = null;
  node.querySelector(".detail")?.remove();
}

function openDetail(node) {
  if (node.players) return;
  const detail = caseDetail(cases[node.dataset.row]);
  node.players = detail.players;
  node.append(detail.node);
  node.open = true;
  Player.chosen = node.players[0];
}

function unitAfter(path) {
  const unit = index.declarations[path][index.of_changes ? "change_unit" : "unit"];
  return unit ? ` (${unit})` : "";
}

function caseRow(item) {
  const [word, tone] = index.statuses[item.status], faults = item.findings.filter((found) => found.severity !== "notice");
  const figure = (path, value = columnOf(path)[item.row]) => (Number.isNaN(value) ? "–" : index.of_changes ? signed(Number(value.toPrecision(3)))
    : shown(index.declarations[path].type === "boolean" ? Boolean(value) : value));
  const summary = html("summary", {}, html("span", { class: `badge ${tone}` }, word),
    html("span", { class: "name" }, html("strong", {}, item.id), " ",
      html("span", { class: "muted" }, [...new Set(faults.map((found) => found.code.replace(/_detected$/, "").replaceAll("_", " ")))].join(", ") || item.prompt)),
    columns.map((path) => html("span", { class: "value", "data-label": titleOf(path) + unitAfter(path) }, figure(path))));
  const node = html("details", { class: "case", "data-row": item.row }, summary);
  summary.addEventListener("click", () => {
    const other = [...byId("list").querySelectorAll(".case[open]")].findLast((open) => open !== node);
    if (!node.open) address.change({ case: item.id });
    else if (address.read().get("case") === item.id) address.change({ case: other && cases[other.dataset.row].id });
  });
  const choose = () => node.players && !node.contains(Player.chosen?.node ?? null) && (Player.chosen = node.players[0]);
  for (const name of ["focusin", "pointerdown"]) node.addEventListener(name, choose);
  node.addEventListener("toggle", () => (node.open ? openDetail(node) : closeDetail(node)));
  return node;
}

function listMore() {
  byId("list").append(...matching.slice(listed, (listed += PAGE_ROWS)).map(caseRow));
  byId("more").hidden = listed >= matching.length;
}

function ordering(sort, sign) {
  if (sort === "id") return (a, b) => sign * naturalOrder(a.id, b.id);
  if (!isColumn(sort)) return (a, b) => sign * (index.ranks[a.row] - index.ranks[b.row]);
  const values = columnOf(sort);
  return (a, b) => Number.isNaN(values[a.row]) - Number.isNaN(values[b.row]) || sign * (values[a.row] - values[b.row]) || 0;
}

function showHeadings(sort, descending) {
  const sorter = (key, ...label) => html("button", { type: "button", class: "sorter", "data-key": key, "aria-pressed": String(key === sort),
    "data-order": key === sort && (descending ? "descending" : "ascending"), title: index.declarations[key]?.meaning,
    onclick: () => update({ sort: key, order: key === sort && !descending ? "descending" : null }) }, label);
  const heading = (path) => html("span", { class: "value" }, sorter(path, titleOf(path), unitAfter(path)),
    html("button", { type: "button", class: "remove", "aria-label": `Remove the column ${titleOf(path)}`,
      onclick: () => update({ column: ["none", ...columns.filter((other) => other !== path)], ...(path === sort && { sort: null }) }) }, "×"));
  byId("cases").style.setProperty("--columns", columns.length);
  const focused = byId("headings").contains(document.activeElement) && document.activeElement;
  byId("headings").replaceChildren(html("span", {}, sorter("", "Status")), html("span", {}, sorter("id", "Name")), ...columns.map(heading));
  const sorters = [...byId("headings").querySelectorAll(".sorter")];
  if (focused) (sorters.find((button) => button.dataset.key === focused.dataset.key) ?? sorters.at(-1)).focus();
}

function listCases(state) {
  const [status, label, kind, search, sort] = [...FILTERS, "search", "sort"].map((key) => state.get(key) ?? "");
  const words = search.toLowerCase().split(/\s+/).filter(Boolean), labelled = label && new Set(members.get(label));
  const descending = state.get("order") === "descending";
  const text = (item) => (item.text ??= [item.id, item.prompt, item.texts, ...item.labels, ...item.files.map((file) => file[1]),
    ...item.findings.flatMap((found) => [kindOf(found), found.message])].join(" ").toLowerCase());
  matching = cases.filter((item) => (!status || item.status === status) && (!labelled || labelled.has(item.row))
    && (!kind || item.findings.some((found) => kindOf(found) === kind)) && words.every((word) => text(item).includes(word)));
  matching.sort(ordering(sort, descending ? -1 : 1));
  columns = [...new Set([...(state.has("column") ? state.getAll("column") : index.first_columns), sort])].filter(isColumn).slice(-MOST_COLUMNS);
  showHeadings(sort, descending);
  byId("count").textContent = (matching.length < cases.length ? `${matching.length} of ${counted(cases.length, index.noun)}. ` : "") + index.note;
  [...byId("list").children].forEach(closeDetail);
  byId("list").replaceChildren();
  listed = 0;
  listMore();
}

// A case that the list does not show, being filtered out or far down, is put on top of it.
function rowNode(item) {
  const node = byId("list").querySelector(`[data-row="${item.row}"]`);
  if (node) return node;
  const place = matching.indexOf(item);
  if (place >= 0) matching.splice(place, 1);
  return byId("list").insertBefore(caseRow(item), byId("list").firstChild);
}

// Makes the page show what the address says, and returns the case that it names.
function applyAddress() {
  const state = address.read(), named = cases.find((item) => item.id === state.get("case"));
  for (const key of ["search", ...FILTERS]) if (byId(key).value !== (state.get(key) ?? "")) byId(key).value = state.get(key) ?? "";
  byId("absent").hidden = Boolean(named) || !state.has("case");
  byId("absent").textContent = `This page has no ${index.noun} called "${state.get("case")}".${index.of_changes ? " It lists only those that changed." : ""}`;
  state.delete("case");
  if (String(state) !== listedFor) listCases(state);
  listedFor = String(state);
  const node = named && rowNode(named);
  for (const other of byId("list").children) if (other !== node) other.open = false;
  if (node) openDetail(node);
  return node;
}

// The keyboard goes where the eye does.
function goToAddress() {
  const node = applyAddress();
  if (!node && location.hash.length < 2) return;
  (node?.firstChild ?? byId("cases-title")).focus({ preventScroll: true });
  (node ?? byId("cases")).scrollIntoView();
}

// The arrow keys change a closed list at every step, so each step replaces the column of the last.
function addColumnsFrom(list) {
  let isStepping = false, before = null;
  const settle = () => ([isStepping, before, list.value] = [false, null, ""]);
  list.addEventListener("keydown", ({ key }) => (key === "Enter" ? before && settle() : (isStepping = true)));
  for (const name of ["blur", "pointerdown"]) list.addEventListener(name, settle);
  list.addEventListener("change", () => {
    const asStep = !before;
    before ??= columns;
    update({ column: ["none", ...before, list.value], sort: list.value, order: null }, { asStep });
    if (!isStepping) settle();
  });
}

function update(values, options) {
  address.change({ ...values, case: null }, options);
  applyAddress();
}

function tallied(values, name = (value) => value) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) || 0) + 1);
  return [["", "any"], ...[...counts].sort().map(([value, count]) => [value, `${name(value)} (${count})`])];
}

function linkCasesInTables() {
  const ids = new Set(cases.map((item) => item.id));
  for (const holder of document.querySelectorAll(".table")) for (const { cells: [cell] } of holder.allRows) {
    const isName = !cell.classList.contains("number") && !index.groups.some(([name]) => name === cell.dataset.label);
    if (isName && ids.has(cell.textContent)) cell.replaceChildren(html("a", { href: address.ofCase(cell.textContent) }, cell.textContent));
  }
}

const measureOptions = Object.keys(index.columns).map((path) => [path, index.declarations[path].title ? `${titleOf(path)} (${path})` : path]);
offer("status", tallied(cases.map((item) => item.status), (status) => index.statuses[status][0]));
offer("finding", tallied(cases.flatMap((item) => [...new Set(item.findings.map(kindOf))])));
offer("label", [["", "any"], ...[...members].map(([name, rows]) => [name, `${name} (${rows.length})`])]);
offer("column", [["", "choose…"], ...measureOptions]);
for (const id of [...FILTERS, "column"]) byId(id).parentNode.hidden = byId(id).options.length < 2;
for (const id of FILTERS) byId(id).addEventListener("change", () => update({ [id]: byId(id).value }));
byId("search").addEventListener("input", () => update({ search: byId("search").value }, { asStep: !address.read().has("search") }));
addColumnsFrom(byId("column"));
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", listMore);
document.addEventListener("keydown", (event) => {
  if (event.key === "/" && !event.target.matches("input, select")) {
    event.preventDefault();
    byId("search").focus();
  }
});
document.querySelector(".points")?.addEventListener("click", ({ target }) => {
  // A link to the address that is already shown fires no event.
  if (target.hash && target.hash === location.hash) goToAddress();
});
window.addEventListener("hashchange", goToAddress);
linkCasesInTables();
if (location.hash.length > 1) goToAddress();
else if (!applyAddress() && matching.length && (matching.length === 1 || index.opens_first)) openDetail(byId("list").firstChild);
