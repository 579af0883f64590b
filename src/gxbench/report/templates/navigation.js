// The address holds the filters and the open target, so Back, reloading and a copied link show the same.
function address(row) {
  const given = [...new FormData(byId("filters"))].filter(([name, value]) => value && !(name === "sort" && value === columns[1].key));
  return `#${new URLSearchParams(row === null ? given : [...given, ["target", ids[row]]])}`;
}

function addressedRow() {
  const row = ids.indexOf(new URLSearchParams(location.hash.slice(1)).get("target"));
  return row < 0 ? null : row;
}

function turnTo(page) {
  table.page = page;
  showPage(page);
}

function show(row) {
  table.selected = row;
  markSelected();
  byId("opened-name").textContent = `Target ${ids[row]}`;
  if (aliases.length) append(byId("opened-name"), "small", {}, aliases[row]);
  if (audit.changed[row]) append(byId("opened-name"), "mark", {}, CHANGED);
  byId("opened-figures").replaceChildren();
  for (const column of columns.slice(1).filter((each) => each.values[row] !== null)) {
    append(append(byId("opened-figures"), "span", {}, `${column.label}: `), "b", {}, cellText(column, row));
    if (column.edits?.[row]) append(append(byId("opened-figures"), "span", {}, "Broken by edits that the attack missed: "), "b", {}, column.edits[row]);
  }
  listChanges(row);
  draw(row);
}

function bringIntoView() {
  byId("opened-name").focus({ preventScroll: true });
  byId("opened").scrollIntoView();
}

function openTarget(row) {
  if (row !== addressedRow()) history.pushState(null, "", address(row));
  show(row);
  bringIntoView();
}

function applyFilters() {
  arrange();
  turnTo(0);
  history.replaceState(null, "", address(addressedRow()));
}

function followAddress(event) {
  const given = new URLSearchParams(location.hash.slice(1)), row = addressedRow();
  byId("filters").reset();
  for (const field of filters) {
    if (given.has(field.name)) field[field.type === "checkbox" ? "checked" : "value"] = given.get(field.name);
  }
  if (row === null && given.has("target")) filters.find.value = given.get("target"); // which says why it is not here
  byId("ranges").open ||= [...byId("ranges").querySelectorAll("input")].some((field) => field.value);
  arrange();
  turnTo(Math.floor(Math.max(table.rows.indexOf(row), 0) / PAGE_ROWS));
  show(row ?? table.rows[0] ?? audit.places.indexOf(0));
  if (row !== null) bringIntoView();
  else if (event || given.size) byId("filters").scrollIntoView();
}

byId("filters").oninput = applyFilters;
byId("clear").onclick = () => {
  byId("filters").reset();
  applyFilters();
};
filters.find.onkeydown = (event) => {
  const found = exactRow() >= 0 || table.rows.length === 1;
  if (event.key === "Enter" && found) openTarget(table.rows[0]);
};
for (const column of columns) {
  column.heading.firstChild.onclick = () => {
    filters.descending.checked = column === sortedColumn() && !filters.descending.checked;
    filters.sort.value = column.key;
    applyFilters();
  };
}
byId("targets").tBodies[0].onclick = byId("targets").tBodies[0].onkeydown = (event) => {
  const line = event.target.closest("tr"), modified = event.ctrlKey || event.metaKey || event.shiftKey;
  if (!line || modified || (event.type === "keydown" && !["Enter", " "].includes(event.key))) return;
  event.preventDefault();
  openTarget(Number(line.dataset.row));
};
byId("previous").onclick = () => turnTo(table.page - 1);
byId("next").onclick = () => turnTo(table.page + 1);
byId("more").oninput = () => draw(table.selected);
addEventListener("resize", () => draw(table.selected));
addEventListener("hashchange", followAddress);

// Paper has no buttons, so it gets every row and everything that is folded.
addEventListener("beforeprint", () => {
  const folded = [...document.querySelectorAll("details:not([open])")];
  for (const details of folded) details.open = true;
  showPage(0, ids.length);
  addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
    showPage(table.page);
  }, { once: true });
});
history.scrollRestoration = "manual"; // or the browser would scroll away from the open target again
followAddress();
