// The table of a delivery's takes: sorting and filtering. A row is as row_json in page.py makes it.

const VERDICTS = ["pass", "fail", "error"];
const DECISIONS = ["undecided", "approved", "rejected"];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;
let sortedRows = [];

function takeName(row) {
  return row.action ? `${row.file}: ${row.action}` : row.file;
}

// Each column's heading, and what it shows of a row and sorts it by.
function tableColumns() {
  const ownColumns = [
    { heading: "Take", shown: takeName, order: takeName },
    { heading: "Verdict", shown: (row) => row.verdict, order: (row) => VERDICTS.indexOf(row.verdict) },
    { heading: "Decision", shown: decisionOf, order: (row) => DECISIONS.indexOf(decisionOf(row)) },
    { heading: "Notes", shown: (row) => notesOf(row).length || null, order: (row) => notesOf(row).length },
  ];
  const figures = page.headings.map((heading, n) => ({
    heading,
    shown: (row) => row.cells[n][0],
    order: (row) => row.cells[n][1] ?? -Infinity,
  }));
  return [...(page.rows.some((row) => row.sha256) ? ownColumns : ownColumns.slice(0, 1)), ...figures];
}

function showTable() {
  page.columns = tableColumns();
  const heads = addElement($("#takes thead"), "tr");
  for (const column of page.columns) {
    column.isNumber = page.rows.some((row) => typeof column.shown(row) === "number");
    column.hasDecimals = column.isNumber && column.heading.includes("(");
    column.head = addElement(heads, "th", { className: column.isNumber ? "number" : "" });
    addElement(column.head, "button", { textContent: column.heading, onclick: () => sortBy(column) });
  }
  for (const row of page.rows) {
    row.element = addElement($("#takes tbody"), "tr");
    if (row.view) makeClickable(row.element, () => openTake(row));
    fillRow(row);
  }
  sortedRows = [...page.rows];
  const kinds = [...new Set(page.rows.flatMap((row) => row.kinds))].sort();
  for (const [id, values] of [["verdict", VERDICTS], ["kind", kinds], ["decision", DECISIONS]]) {
    for (const value of values) $(`#${id}-filter`).add(new Option(value));
  }
  $("#filters").oninput = applyFilters;
  applyFilters();

  fillList($("#delivery-notes"), page.notes);
  $("#passed-over").hidden = !page.passedOver.length;
  $("#passed-over summary").textContent = `${page.passedOver.length} passed over`;
  fillList($("#passed-over ul"), page.passedOver.map(([file, reason]) => `${file} (${reason})`));
}

function fillRow(row) {
  row.element.replaceChildren();
  row.element.title = row.reasons.join("\n");
  const classes = { Verdict: row.verdict, Decision: decisionOf(row), "Worst defect": row.severity };
  const hasFailed = row.verdict === "error";
  for (const column of hasFailed ? page.columns.slice(0, 2) : page.columns) {
    const value = column.shown(row);
    const textContent = (column.hasDecimals ? value?.toFixed(1) : value) ?? "";
    const className = column.isNumber ? "number" : (classes[column.heading] ?? "");
    addElement(row.element, "td", { textContent, className });
  }
  if (hasFailed) addElement(row.element, "td", { textContent: row.reasons[0], colSpan: page.columns.length - 2 });
}

// Shows a row's new state, if the page has a table.
function updateRow(row) {
  if (row.element) fillRow(row);
  if (row.element && !openRow) applyFilters();
}

// The first click puts the worst takes on top, or names in order. The second reverses that.
function sortBy(column) {
  const isByName = column.order === takeName;
  const isAscending = column.head.ariaSort ? column.head.ariaSort === "descending" : isByName;
  for (const other of page.columns) other.head.ariaSort = null;
  column.head.ariaSort = isAscending ? "ascending" : "descending";
  const compare = isByName ? byName : (a, b) => (a > b) - (a < b);
  sortedRows.sort((a, b) => (isAscending ? 1 : -1) * compare(column.order(a), column.order(b)));
  $("#takes tbody").append(...sortedRows.map((row) => row.element));
}

function applyFilters() {
  const words = $("#search").value.toLowerCase().split(/\s+/);
  const [verdict, kind, decision] = ["verdict", "kind", "decision"].map((id) => $(`#${id}-filter`).value);
  for (const row of page.rows) {
    const text = [takeName(row), ...notesOf(row).map((note) => note.text)].join(" ").toLowerCase();
    const isShown =
      words.every((word) => text.includes(word)) &&
      (!verdict || row.verdict === verdict) &&
      (!kind || row.kinds.includes(kind)) &&
      (!decision || decisionOf(row) === decision);
    row.element.hidden = !isShown;
  }
  const shown = page.rows.filter((row) => !row.element.hidden);
  const states = shown.flatMap((row) => [row.verdict, decisionOf(row)]);
  const counts = [...VERDICTS, ...DECISIONS.slice(1)].map((state) => [states.filter((s) => s === state).length, state]);
  const parts = counts.filter(([number]) => number).map((pair) => pair.join(" "));
  $("#totals").textContent = [`${shown.length} of ${page.rows.length} takes`, ...parts].join(" · ");
}

// The nearest take after (1) or before (-1) this one, in the table as it is sorted and filtered.
function neighbour(row, direction) {
  const takes = sortedRows.filter((other) => other === row || (other.view && !other.element.hidden));
  return takes[takes.indexOf(row) + direction];
}
