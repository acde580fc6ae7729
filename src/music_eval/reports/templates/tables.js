// Tables: any column sorts, a long table has a filter, and on a phone a wide one stacks.
const ROWS_WITHOUT_FILTER = 25;
const ROWS_AT_FIRST = 100;
const COLUMNS_ON_A_PHONE = 3;
// Such a word would push the last column out of sight.
const UNBROKEN_TEXT = /\S{24}/;

// The number that a cell begins with, as in "−14.2† [−15.0, −13.4]" or "<1 %"; else NaN.
function leadingNumber(text) {
  const [, bound, number] = text.replaceAll("−", "-").match(/^([<>]?)([-+]?[\d.]+(?:e[-+]?\d+)?)(?:[ †‡]|$)/) ?? [];
  return parseFloat(number) + ({ "<": -0.5, ">": 0.5 }[bound] ?? 0);
}

function cellOrder(a, b) {
  const [x, y] = [a, b].map(leadingNumber);
  return Number.isNaN(x) - Number.isNaN(y) || (Number.isNaN(x) ? naturalOrder(a, b) : x - y);
}

function enliven(holder) {
  const table = holder.querySelector("table"), body = table.tBodies[0], heads = [...table.tHead.rows[0].cells];
  const rows = [...body.rows], filter = html("input", { type: "search", "aria-label": "Filter the rows", placeholder: "Filter the rows" });
  const count = html("span", { class: "muted", role: "status" }), more = html("button", { type: "button" }, "Show more rows");
  let most = ROWS_AT_FIRST;
  table.classList.toggle("stacks", heads.length > COLUMNS_ON_A_PHONE);
  for (const row of rows) for (const cell of row.cells) {
    cell.dataset.label = heads[cell.cellIndex].textContent;
    if (["", "–"].includes(cell.textContent)) cell.classList.add("blank");
    if (cell.textContent === "–") cell.classList.toggle("number", heads[cell.cellIndex].classList.contains("number"));
    if (!cell.children.length && UNBROKEN_TEXT.test(cell.textContent)) cell.classList.add("unbroken");
    for (const node of cell.children.length ? cell.querySelectorAll(".path") : [cell]) {
      const text = node.textContent;
      node.replaceChildren();
      fill(node, {}, [wrapped(text)]);
    }
  }
  function list() {
    const words = filter.value.toLowerCase().split(/\s+/).filter(Boolean);
    const text = (row) => (row.words ??= [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase());
    const kept = rows.filter((row) => words.every((word) => text(row).includes(word)));
    body.replaceChildren(...kept.slice(0, most));
    count.textContent = `${words.length ? `${kept.length} of ` : ""}${counted(rows.length, "row")}`;
    more.hidden = kept.length <= most;
  }
  function sortBy(head) {
    const sign = head.getAttribute("aria-sort") === "ascending" ? -1 : 1, text = (row) => row.cells[head.cellIndex].textContent;
    heads.forEach((other) => other.removeAttribute("aria-sort"));
    head.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    rows.sort((a, b) => (text(a) === "–") - (text(b) === "–") || sign * cellOrder(text(a), text(b)));
    list();
  }
  for (const head of rows.length > 2 ? heads : []) {
    head.replaceChildren(html("button", { type: "button", class: "sorter", onclick: () => sortBy(head) }, head.textContent));
  }
  filter.addEventListener("input", list);
  more.addEventListener("click", () => { most *= 4; list(); });
  holder.allRows = rows;
  if (rows.length > ROWS_WITHOUT_FILTER) {
    holder.prepend(html("div", { class: "table-filter" }, filter, count));
    holder.append(more);
    list();
  }
  return holder;
}

// A cell is a value or a node.
function tableOf(columns, rows) {
  const isNumber = (at) => rows.some((row) => typeof row[at] === "number") && "number";
  const kinds = columns.map((_, at) => isNumber(at));
  const cell = (value, at) => html("td", { class: typeof value === "number" && kinds[at] }, value instanceof Node ? value : shown(value));
  return enliven(html("div", { class: "table" }, html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, columns.map((name, at) => html("th", { scope: "col", class: kinds[at] }, name)))),
    html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell))))))));
}

document.querySelectorAll(".table").forEach(enliven);
