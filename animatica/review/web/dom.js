// Small helpers for the page's elements. Names from files only ever become text, never markup.

const $ = (selector) => document.querySelector(selector);

// Appends a new element to the parent, and returns it.
function addElement(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addRow(table, tag, texts) {
  const row = addElement(table, "tr");
  for (const text of texts) addElement(row, tag, { textContent: text });
  return row;
}

// Replaces a list's items by these lines.
function fillList(list, lines) {
  list.replaceChildren();
  for (const line of lines) addElement(list, "li", { textContent: line });
}

// Makes a table's row do something on a click or on Enter.
function makeClickable(row, action) {
  row.tabIndex = 0;
  row.onclick = action;
  row.onkeydown = (event) => event.key === "Enter" && action();
}

// At most three names: "Hips, Spine, Chest and 2 more".
function several(names) {
  return names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
}

function frameRange(first, last) {
  return last > first ? `${first}–${last}` : `${first}`;
}

// Shows a line at the bottom of the window, or with no text takes it away.
function showStatus(text = "", isError = false) {
  Object.assign($("#status"), { textContent: text, className: isError ? "error" : "" });
}
