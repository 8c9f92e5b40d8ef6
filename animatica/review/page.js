// The controls and the tables. Names from files only ever become text.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#motion").textContent);
const clips = data.clips.map((packed, number) => new Clip(packed, number));
const view = new View($("canvas"), clips);

// The timeline counts the first clip's frames, for as long as the longest clip lasts.
const fps = clips[0].fps;
const lastFrame = Math.max(...clips.map((clip) => Math.round(((clip.frames - 1) * fps) / clip.fps)));
// Every defect with its clip. fillTables adds its table row.
const marks = clips.flatMap((clip) => clip.defects.map((defect) => ({ clip, defect })));
let seconds = 0;
let lastTick = null; // when playback last advanced, in milliseconds; null while paused

// Appends a new element to the parent, and returns it.
function addElement(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addRow(table, tag, texts) {
  const row = addElement(table, "tr");
  for (const text of texts) addElement(row, tag, { textContent: text });
  return row;
}

function fillTables() {
  document.title = $("h1").textContent = data.title;
  const heads = addRow($("#figures"), "th", ["", ...clips.map((clip) => clip.label)]).children;
  clips.forEach((clip, n) => (heads[n + 1].style.color = clip.colour));
  addRow($("#figures"), "td", ["Frames", ...clips.map((clip) => clip.frames)]);
  addRow($("#figures"), "td", ["Rate (fps)", ...clips.map((clip) => +clip.fps.toFixed(3))]);
  for (const texts of data.figures) addRow($("#figures"), "td", texts);

  const columns = ["Clip", "Frames", "Kind", "Size", "Severity", "Joints", ""];
  addRow($("#defects"), marks.length ? "th" : "td", marks.length ? columns : ["None found"]);
  for (const mark of marks) {
    const { start, end, kind, size, severity, names, detail } = mark.defect;
    const joints = names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
    const frames = end > start ? `${start}–${end}` : start;
    mark.row = addRow($("#defects"), "td", [mark.clip.label, frames, kind, size, severity, joints, detail]);
    mark.row.children[0].style.color = mark.clip.colour;
    mark.row.children[4].className = severity;
    mark.row.tabIndex = 0;
    mark.row.onclick = () => goToDefect(mark);
    mark.row.onkeydown = (event) => event.key === "Enter" && goToDefect(mark);
  }
  const notes = new Set(clips.flatMap((clip) => clip.notes));
  for (const [list, lines] of [[$("#steps"), data.steps], [$("#notes"), [...notes]]]) {
    for (const line of lines) addElement(list, "li", { textContent: line });
    list.parentElement.hidden = !lines.length;
  }
}

// One lane for each clip, with a button over each defect's frames.
function fillTimeline() {
  $("#scrub").max = lastFrame;
  for (const clip of clips) {
    const lane = addElement($("#lanes"), "div", { className: "lane", title: clip.label });
    lane.style.color = clip.colour;
    const percent = (frames) => `${(100 * frames * fps) / clip.fps / Math.max(lastFrame, 1)}%`;
    const laneMarks = marks.filter((mark) => mark.clip === clip);
    // The longest go in first, so that they do not cover the short ones.
    laneMarks.sort((a, b) => b.defect.end - b.defect.start - (a.defect.end - a.defect.start));
    for (const mark of laneMarks) {
      const { start, end, kind, size, severity } = mark.defect;
      const button = addElement(lane, "button", { className: `mark ${severity}`, title: `${kind}, ${size}`, tabIndex: -1 });
      Object.assign(button.style, { left: percent(start), width: percent(end - start) });
      button.onclick = () => goToDefect(mark);
    }
  }
}

// Brings the slider, the defect table and the 3D view up to the current time.
function redraw() {
  const frame = Math.round(seconds * fps);
  $("#scrub").value = frame;
  $("#frame").textContent = `Frame ${frame} · ${seconds.toFixed(2)} s`;
  for (const { clip, defect, row } of marks) {
    const clipFrame = clip.frameAt(seconds);
    row.classList.toggle("now", defect.start <= clipFrame && clipFrame <= defect.end);
  }
  view.draw(seconds, $("#ghost").checked, $("#follow").checked);
}

function setPlaying(on) {
  if (on && lastTick === null) requestAnimationFrame(advance);
  lastTick = on ? performance.now() : null;
  $("#play").textContent = on ? "Pause" : "Play";
}

// Moves playback on by the time since the last tick, and loops at the end.
function advance() {
  if (lastTick === null) return;
  const now = performance.now();
  seconds += ((now - lastTick) / 1000) * $("#speed").value;
  if (seconds > lastFrame / fps) seconds = 0;
  lastTick = now;
  redraw();
  requestAnimationFrame(advance);
}

function goTo(time) {
  setPlaying(false);
  seconds = Math.max(0, Math.min(time, lastFrame / fps));
  redraw();
}

function goToDefect({ clip, defect }) {
  goTo(defect.start / clip.fps);
}

// Goes to the start of the next defect (direction 1) or the previous one (-1).
function skipToDefect(direction) {
  const gaps = marks.map(({ clip, defect }) => direction * (defect.start / clip.fps - seconds));
  const gap = Math.min(...gaps.filter((each) => each > 1e-6));
  if (gap < Infinity) goTo(seconds + direction * gap);
}

function stepBy(frames, event) {
  goTo((Math.round(seconds * fps) + frames * (event.shiftKey ? 10 : 1)) / fps);
}

const KEYS = {
  " ": () => setPlaying(lastTick === null),
  arrowleft: (event) => stepBy(-1, event),
  arrowright: (event) => stepBy(1, event),
  home: () => goTo(0),
  end: () => goTo(Infinity),
  "[": () => skipToDefect(-1),
  "]": () => skipToDefect(1),
  g: () => $("#ghost").click(),
  f: () => $("#follow").click(),
  a: () => view.orbit(0.1, 0),
  d: () => view.orbit(-0.1, 0),
  w: () => view.orbit(0, 0.1),
  s: () => view.orbit(0, -0.1),
  "+": () => view.zoomBy(1.2),
  "-": () => view.zoomBy(1 / 1.2),
};

function bindControls() {
  const canvas = $("canvas");
  $("#play").onclick = KEYS[" "];
  $("#scrub").oninput = (event) => goTo(event.target.value / fps);
  $("#ghost").onchange = $("#follow").onchange = window.onresize = redraw;
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    view.orbit(event.movementX / 150, event.movementY / 150);
    redraw();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    view.zoomBy(Math.exp(-Math.sign(event.deltaY) * 0.12));
    redraw();
  };
  document.onkeydown = (event) => {
    const action = KEYS[event.key.toLowerCase()];
    if (!action || event.metaKey || (event.ctrlKey && !event.altKey)) return;
    event.preventDefault();
    action(event);
    redraw();
  };
  // A focused button or box would mistake the same Space for a click.
  document.onkeyup = (event) => event.key === " " && event.preventDefault();
}

$("#ghosting").hidden = clips.length < 2;
fillTables();
fillTimeline();
bindControls();
redraw();
