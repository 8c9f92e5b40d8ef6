// The player of one take: its controls, timeline and tables.

let shownView = null; // as take_view.py makes it
let clips = [];
let view = null;
// The timeline counts the first clip's frames, for as long as the longest clip lasts.
let fps = 30;
let lastFrame = 0;
let marks = []; // every defect with its clip. fillTables adds its table row
let seconds = 0;
let lastTick = null; // when playback last advanced, in milliseconds; null while paused

// Plays a take. The camera's angle stays, and for a new repair of the same take the time does too.
function showTake(takeView, isSameTake = false) {
  shownView = takeView;
  clips = takeView.clips.map((packed, number) => new Clip(packed, number));
  const camera = view && { yaw: view.yaw, pitch: view.pitch, zoom: view.zoom };
  view = Object.assign(new View($("canvas"), clips), camera);
  fps = clips[0].fps;
  lastFrame = Math.max(...clips.map((clip) => Math.round(((clip.frames - 1) * fps) / clip.fps)));
  marks = clips.flatMap((clip) => clip.defects.map((defect) => ({ clip, defect })));
  if (!isSameTake) seconds = 0;
  $("#ghosting").hidden = clips.length < 2;
  fillTables();
  fillTimeline();
  redraw();
}

function fillTables() {
  for (const table of [$("#figures"), $("#defects")]) table.replaceChildren();
  const heads = addRow($("#figures"), "th", ["", ...clips.map((clip) => clip.label)]).children;
  clips.forEach((clip, n) => (heads[n + 1].style.color = clip.colour));
  addRow($("#figures"), "td", ["Frames", ...clips.map((clip) => clip.frames)]);
  addRow($("#figures"), "td", ["Rate (fps)", ...clips.map((clip) => +clip.fps.toFixed(3))]);
  for (const texts of shownView.figures) addRow($("#figures"), "td", texts);

  const columns = ["Clip", "Frames", "Kind", "Size", "Severity", "Joints", ""];
  addRow($("#defects"), marks.length ? "th" : "td", marks.length ? columns : ["None found"]);
  for (const mark of marks) {
    const { start, end, kind, size, severity, names, detail } = mark.defect;
    const texts = [mark.clip.label, frameRange(start, end), kind, size, severity, several(names), detail];
    mark.row = addRow($("#defects"), "td", texts);
    mark.row.children[0].style.color = mark.clip.colour;
    mark.row.children[4].className = severity;
    makeClickable(mark.row, () => goToDefect(mark));
  }
  const notes = new Set(clips.flatMap((clip) => clip.notes));
  fillList($("#notes"), notes);
  $("#notes").parentElement.hidden = !notes.size;
}

// One lane for each clip, with a button over each defect's frames.
function fillTimeline() {
  $("#scrub").max = lastFrame;
  $("#lanes").replaceChildren();
  for (const clip of clips) {
    const lane = addElement($("#lanes"), "div", { className: "lane", title: clip.label });
    lane.style.color = clip.colour;
    const laneMarks = marks.filter((mark) => mark.clip === clip);
    // The longest go in first, so that they do not cover the short ones.
    laneMarks.sort((a, b) => b.defect.end - b.defect.start - (a.defect.end - a.defect.start));
    for (const mark of laneMarks) {
      const { start, end, kind, size, severity } = mark.defect;
      const button = addMark(lane, clip, start, end, { title: `${kind}, ${size}`, onclick: () => goToDefect(mark) });
      button.classList.add(severity);
    }
  }
}

// Adds a button to a lane, over some frames of a clip.
function addMark(lane, clip, first, last, properties) {
  const percent = (frames) => `${(100 * frames * fps) / clip.fps / Math.max(lastFrame, 1)}%`;
  const button = addElement(lane, "button", { className: "mark", tabIndex: -1, ...properties });
  Object.assign(button.style, { left: percent(first), width: percent(last - first) });
  return button;
}

function currentFrame() {
  return Math.round(seconds * fps);
}

// Brings the slider, the defect table and the 3D view up to the current time.
function redraw() {
  if ($("#take").hidden) return;
  const frame = currentFrame();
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

function goToFrame(frame) {
  goTo(frame / fps);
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
  goToFrame(currentFrame() + frames * (event.shiftKey ? 10 : 1));
}

const PLAYER_KEYS = {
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

function bindPlayer() {
  const canvas = $("canvas");
  $("#play").onclick = PLAYER_KEYS[" "];
  $("#scrub").oninput = (event) => goToFrame(event.target.value);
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
}
