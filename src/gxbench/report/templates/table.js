const PAGE_ROWS = 10, CHANGED = "prediction changed";
const { columns } = audit, ids = columns[0].values, filters = byId("filters").elements;
const aliases = columns[0].aliases ?? [];
const collator = new Intl.Collator("en", { numeric: true });
const table = { rows: [], page: 0, selected: null };

const isText = (column) => column.digits === null;
const cellText = (column, row) => (isText(column) ? column.values[row] : column.values[row]?.toFixed(column.digits) ?? "–");
const sortedColumn = () => columns.find((column) => column.key === filters.sort.value) ?? columns[1];
const cellClass = (column) => `${isText(column) ? "text" : ""} ${column === sortedColumn() ? "sorted" : ""}`;

// "3 17", "3-17" and "(3, 17)" all name the link 3 – 17.
const loosely = (text) => (audit.words.target === "link" ? text.replace(/[\s,()–-]+/g, " ") : text).trim();

function exactRow() {
  const typed = filters.find.value, lower = typed.trim().toLowerCase();
  if (!typed) return -1;
  const found = [ids.indexOf(typed), ids.indexOf(typed.trim()), ids.findIndex((id) => id.toLowerCase() === lower)];
  found.push(aliases.findIndex((alias) => loosely(alias) === loosely(typed)));
  return found.find((row) => row >= 0) ?? -1;
}

// One test for each filter that is set.
function rowTests() {
  const part = filters.find.value.trim().toLowerCase(), tests = [];
  tests.push((row) => [ids[row], aliases[row] ?? ""].some((text) => text.toLowerCase().includes(part)));
  for (const { key, values } of columns) {
    const [chosen, from, to] = [key, `${key}.from`, `${key}.to`].map((name) => filters[name]?.value);
    if (key === "status" && chosen === CHANGED) tests.push((row) => audit.changed[row]);
    else if (chosen) tests.push((row) => values[row] === chosen);
    if (from) tests.push((row) => values[row] !== null && values[row] >= Number(from));
    if (to) tests.push((row) => values[row] !== null && values[row] <= Number(to));
  }
  return tests;
}

function arrange() {
  const sorted = sortedColumn(), keys = sorted.keys ?? sorted.values, sign = filters.descending.checked ? -1 : 1;
  const compare = (a, b) => {
    if (a === null || b === null) return (a === null) - (b === null); // last in either direction
    return sign * (typeof a === "string" ? collator.compare(a, b) : a - b);
  };
  const tests = rowTests(), exact = exactRow();
  table.rows = [...ids.keys()]
    .filter((row) => row !== exact && tests.every((test) => test(row)))
    .sort((a, b) => compare(keys[a], keys[b]) || audit.places[a] - audit.places[b]);
  if (exact >= 0) table.rows.unshift(exact); // whatever the other filters say
  byId("not-audited").hidden = exact >= 0 || (aliases.length > 0 && table.rows.length > 0) || !filters.find.value.trim();
  for (const column of columns) {
    column.heading.className = cellClass(column);
    column.heading.ariaSort = column !== sorted ? null : sign > 0 ? "ascending" : "descending";
  }
}

function showPage(page, size = PAGE_ROWS) {
  const body = byId("targets").tBodies[0], start = page * size, rows = table.rows.slice(start, start + size);
  body.replaceChildren();
  for (const row of rows) {
    const line = append(body, "tr", { tabindex: 0, "data-row": row }), name = append(line, "th", { scope: "row" });
    append(name, "a", { href: `#${new URLSearchParams({ target: ids[row] })}`, tabindex: -1 }, ids[row]);
    if (aliases.length) append(name, "small", {}, aliases[row]);
    if (audit.changed[row]) append(name, "mark", {}, CHANGED);
    for (const column of columns.slice(1)) append(line, "td", { class: cellClass(column) }, cellText(column, row));
  }
  const filtered = table.rows.length < ids.length ? ` that match, among ${grouped(ids.length)}` : "";
  byId("position").textContent = rows.length
    ? `${grouped(start + 1)} to ${grouped(start + rows.length)} of ${grouped(table.rows.length)}${filtered}`
    : "No match";
  byId("previous").disabled = page === 0;
  byId("next").disabled = start + size >= table.rows.length;
  markSelected();
}

function markSelected() {
  for (const line of byId("targets").tBodies[0].rows) {
    line.classList.toggle("selected", Number(line.dataset.row) === table.selected);
  }
}

for (const column of columns) {
  column.heading = append(byId("targets").tHead.rows[0], "th", { title: column.meaning, "data-label": column.label });
  append(column.heading, "button", {}, column.label);
  if (!filters[column.key]) continue;
  const options = [...new Set(column.values)].sort(collator.compare);
  if (column.key === "status" && audit.changed.includes(true)) options.push(CHANGED);
  for (const value of options) append(filters[column.key], "option", { value }, value);
}
