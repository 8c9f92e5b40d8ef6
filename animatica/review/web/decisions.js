// The reviewer's panel: approving and rejecting, notes, and the review file.
// A row's `review` is its entry in that file, or null while nothing has been said of the take.

let openPlan = null; // the plan in the step editor, if the open take has a repair

function decisionOf(row) {
  return row.review?.decision ?? "undecided";
}

function notesOf(row) {
  return row.review?.notes ?? [];
}

// Fills the panel for a take that has just been opened.
function showPanel(row, view) {
  $("aside").hidden = !row.verdict;
  $("#decision").hidden = $("#noting").hidden = !row.sha256;
  $("#plan").hidden = !view.plan && !row.review?.steps;
  // Steps that were edited on this page, or opened from a file, have not been replayed yet.
  const { fps, frames, steps } = row.isEdited && row.review.steps ? row.review : (view.plan ?? {});
  openPlan = steps ? structuredClone({ fps, frames, steps }) : null;
  if (openPlan) showSteps(openPlan, () => changeSteps(row));
  if (!row.isEdited) showWithdrawn(view.withdrawn ?? []);
  $("#note-form").reset();
  $("#note-first").max = $("#note-last").max = lastFrame;
  showDecision(row);
}

// Brings the verdict, the two buttons and the notes up to date.
function showDecision(row) {
  Object.assign($("#verdict"), { textContent: row.verdict, className: row.verdict });
  fillList($("#reasons"), row.reasons);
  const [isApproved, isRejected] = ["approved", "rejected"].map((each) => decisionOf(row) === each);
  Object.assign($("#approve"), { ariaPressed: isApproved, textContent: isApproved ? "Approved" : "Approve" });
  Object.assign($("#reject"), { ariaPressed: isRejected, textContent: isRejected ? "Rejected" : "Reject" });
  $("#review-notes").replaceChildren();
  $("#note-lane").replaceChildren();
  $("#note-lane").hidden = !notesOf(row).length;
  for (const note of notesOf(row)) {
    const item = addElement($("#review-notes"), "li");
    if (note.frames) {
      const go = () => goToFrame(note.frames[0]);
      addElement(item, "button", { textContent: frameRange(...note.frames), onclick: go });
      addMark($("#note-lane"), clips[0], ...note.frames, { title: note.text, onclick: go });
    }
    item.append(" ", note.text, " ");
    const remove = () => changeReview(row, { notes: notesOf(row).filter((other) => other !== note) });
    addElement(item, "button", { textContent: "×", ariaLabel: "Delete this note", onclick: remove });
  }
}

// An approval was of the steps as they were, so an edit takes it back. A rejection stays.
function changeSteps(row) {
  changeReview(row, { ...openPlan, decision: decisionOf(row) === "rejected" ? "rejected" : "undecided" });
}

function changeReview(row, changes) {
  const { file, action, sha256 } = row;
  row.review = structuredClone({ ...row.review, ...changes, file, action, sha256 });
  row.isEdited ||= "steps" in changes;
  updateRow(row);
  showDecision(row);
  source.store(row);
}

// Sets the open take's decision, or takes it back if it has that one. Approval is of the steps shown.
function toggleDecision(decision) {
  const approvedPlan = decision === "approved" ? openPlan : null;
  const isRepeated = decisionOf(openRow) === decision;
  changeReview(openRow, isRepeated ? { decision: "undecided" } : { decision, ...approvedPlan });
}

// Adds the form's note. Its frames default to the current one, and may be given in either order.
function addNote(event) {
  event?.preventDefault();
  const text = $("#note-text").value.trim();
  const first = $("#note-first").value === "" ? currentFrame() : $("#note-first").valueAsNumber;
  const last = $("#note-last").value === "" ? first : $("#note-last").valueAsNumber;
  const frames = [Math.min(first, last), Math.max(first, last)];
  if (text) changeReview(openRow, { notes: [...notesOf(openRow), { frames, text }] });
  $("#note-form").reset();
  document.activeElement.blur();
}

function hasPendingNote() {
  return Boolean($("#note-text").value.trim());
}

// Adds a note that was typed but not yet added, so that leaving the take does not lose it.
function keepPendingNote() {
  if (openRow && hasPendingNote()) addNote();
}

// Has the browser download the review file.
function saveReview() {
  keepPendingNote();
  const reviews = page.rows.filter((row) => row.review).map((row) => row.review);
  const file = { ...page.reviewHeader, takes: [...page.otherReviews, ...reviews] };
  const blob = new Blob([JSON.stringify(file, null, 1)], { type: "application/json" });
  const link = Object.assign(document.createElement("a"), { download: "review.json" });
  link.href = URL.createObjectURL(blob);
  link.click();
  $("#save").className = "";
}

// Takes over the entries of a saved review file, to carry on with it.
async function loadReview(file) {
  const saved = await file.text().then(JSON.parse).catch(() => null);
  const { format, version } = page.reviewHeader;
  if (saved?.format !== format || saved.version > version || !Array.isArray(saved.takes)) {
    return showStatus(`${file.name} is no review that this page can open.`, true);
  }
  const keyOf = (take) => JSON.stringify([take.file, take.action ?? ""]);
  const rows = new Map(page.rows.map((row) => [keyOf(row), row]));
  const others = new Map(page.otherReviews.map((review) => [keyOf(review), review]));
  let matched = 0;
  for (const review of saved.takes) {
    const row = rows.get(keyOf(review));
    if (row?.sha256 && row.sha256 === (review.sha256 ?? row.sha256)) {
      updateRow(Object.assign(row, { review, isEdited: true }));
      matched++;
    } else {
      others.set(keyOf(review), review);
    }
  }
  page.otherReviews = [...others.values()];
  if (openRow) await openTake(openRow);
  showStatus(`Opened ${file.name}: ${matched} of its ${saved.takes.length} takes are on this page, unchanged.`);
}

function bindPanel() {
  $("#approve").onclick = () => toggleDecision("approved");
  $("#reject").onclick = () => toggleDecision("rejected");
  $("#note-form").onsubmit = addNote;
  $("#save").onclick = saveReview;
  $("#load").onclick = () => $("#review-file").click();
  $("#review-file").onchange = async ({ target }) => {
    await loadReview(target.files[0]);
    target.value = "";
  };
}
