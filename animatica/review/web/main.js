// Starts the page, and moves between the table and a take. A `source` gives the takes and keeps
// the decisions: the page's own file, or the server of `animatica review`.

let page = JSON.parse($("#page-data").textContent); // as Page.as_json in page.py makes it
let openRow = null;

const fileSource = {
  // A take's view is in the page, or in a script that calls showLoadedTake.
  view(row) {
    if (typeof row.view !== "string") return row.view;
    const missing = `This take is in the folder ${page.takesFolder}, which must be beside the page.`;
    const script = addElement(document.head, "script");
    return new Promise((resolve, reject) => {
      Object.assign(script, { resolve, onerror: () => reject(new Error(missing)) });
      script.src = `${encodeURIComponent(page.takesFolder.toWellFormed())}/${row.view}`;
    }).finally(() => script.remove());
  },
  store() {
    $("#save").className = "unsaved";
    showStatus();
  },
  isUnsaved: () => $("#save").className === "unsaved",
};

function showLoadedTake(script, view) {
  script.resolve(view);
}

const serverSource = {
  queue: Promise.resolve(), // changes go to the server one at a time, in order
  waiting: 0,

  async call(route, body) {
    const headers = { Authorization: `Bearer ${sessionStorage.token}` };
    const response = await fetch(route, { method: body ? "POST" : "GET", headers, body }).catch(() => {
      throw new Error("The server does not answer. Is animatica review still running?");
    });
    const answer = await response.json();
    if (!response.ok) throw new Error(answer.error);
    return answer;
  },
  view(row) {
    return this.queue.then(() => this.call(`/api/takes/${page.rows.indexOf(row)}`));
  },
  store(row) {
    const body = JSON.stringify(row.review);
    this.waiting++;
    showStatus("Working…");
    this.queue = this.queue
      .then(() => this.call(`/api/takes/${page.rows.indexOf(row)}`, body))
      .finally(() => this.waiting--)
      .then((answer) => this.showAnswer(row, answer), (error) => this.undo(row, error));
  },
  showAnswer(row, { rows, view, message }) {
    // A take's later changes may still be on their way, so its review stays as the page has it.
    for (const [index, changed] of Object.entries(rows)) {
      const { review, ...figures } = changed;
      updateRow(Object.assign(page.rows[index], figures, { stored: review, isEdited: false }));
    }
    if (row === openRow && view) {
      showTake(view, true);
      showWithdrawn(view.withdrawn);
    }
    if (row === openRow) showDecision(row);
    if (!this.waiting) showStatus(message);
  },
  // Goes back to what the server has, after it refused a change.
  undo(row, error) {
    updateRow(Object.assign(row, { review: row.stored, isEdited: false }));
    if (row === openRow) showPanel(row, shownView);
    showStatus(`Not saved: ${error.message}`, true);
  },
  isUnsaved: () => serverSource.waiting > 0,
};
const source = page ? fileSource : serverSource;

let wantedRow = null; // of several takes that are loading, only the last is opened

async function openTake(row) {
  if (!row) return;
  keepPendingNote();
  wantedRow = row;
  try {
    const view = await source.view(row);
    if (row !== wantedRow) return;
    if (!openRow) page.tableScroll = scrollY;
    openRow = row;
    showScreen();
    showTake(view);
    showPanel(row, view);
    redraw();
    scrollTo(0, 0);
  } catch (error) {
    showStatus(error.message, true);
  }
}

function closeTake() {
  if (!page.columns) return;
  keepPendingNote();
  const row = openRow;
  openRow = wantedRow = null;
  setPlaying(false);
  showScreen();
  applyFilters();
  scrollTo(0, page.tableScroll);
  row.element.focus();
}

// Shows the open take, or else the table.
function showScreen() {
  $("#delivery").hidden = Boolean(openRow);
  $("#take").hidden = !openRow;
  $("#back").hidden = $("#neighbours").hidden = !openRow || !page.columns;
  document.title = $("h1").textContent = openRow ? takeName(openRow) : page.title;
  if (openRow && page.columns) {
    $("#previous").disabled = !neighbour(openRow, -1);
    $("#next").disabled = !neighbour(openRow, 1);
  }
  if ($("#status").className !== "error") showStatus();
}

const KEYS = {
  ...PLAYER_KEYS,
  escape: closeTake,
  n: () => page.columns && openTake(neighbour(openRow, 1)),
  p: () => page.columns && openTake(neighbour(openRow, -1)),
  i: () => ($("#note-first").value = currentFrame()),
  o: () => ($("#note-last").value = currentFrame()),
};

// Whether a key is meant for a field, as it is while a note is typed or dictated.
function isTyping(event) {
  return event.target.matches("textarea, select, input[type=number], input[type=search]");
}

function bindKeys() {
  document.onkeydown = (event) => {
    const action = KEYS[event.key.toLowerCase()];
    if (!openRow || !action || isTyping(event) || event.metaKey || (event.ctrlKey && !event.altKey)) return;
    event.preventDefault();
    action(event);
    redraw();
  };
  // A focused button or box would mistake the same Space for a click.
  document.onkeyup = (event) => {
    if (openRow && event.key === " " && !isTyping(event)) event.preventDefault();
  };
}

async function start() {
  if (source === serverSource) {
    // The token leaves the address bar, so that it is not copied along with the address.
    if (location.hash) sessionStorage.token = location.hash.slice(1);
    history.replaceState(null, "", location.pathname);
    window.onhashchange = () => location.reload();
    page = await source.call("/api/page");
  }
  for (const row of page.rows) row.stored = row.review;
  $("#saving").hidden = source !== fileSource || !page.rows.some((row) => row.sha256);
  $("#replay-hint").hidden = source !== fileSource;
  $("#back").onclick = closeTake;
  $("#next").onclick = KEYS.n;
  $("#previous").onclick = KEYS.p;
  window.onbeforeunload = (event) => void ((source.isUnsaved() || hasPendingNote()) && event.preventDefault());
  bindPlayer();
  bindPanel();
  bindKeys();
  const [first] = page.rows;
  if (page.rows.length === 1 && first.view && typeof first.view !== "string") return openTake(first);
  showTable();
  showScreen();
}

start().catch((error) => showStatus(error.message, true));
