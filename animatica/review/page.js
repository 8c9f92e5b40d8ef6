// The controls and the tables. Names from files only ever become text.

const $ = (selector) => document.querySelector(selector);
const data = JSON.parse($("#motion").textContent);
const takes = data.clips.map((packed, number) => new Take(packed, number));
const view = new View($("canvas"), takes);

// The timeline counts the first clip's frames, for as long as the longest clip lasts.
const fps = takes[0].fps;
const last = Math.max(...takes.map((take) => Math.round(((take.frames - 1) * fps) / take.fps)));
const marks = takes.flatMap((take) => take.defects.map((defect) => ({ take, defect })));
let seconds = 0;
let playingSince = null;

function add(parent, tag, properties = {}) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

function addRow(table, tag, texts) {
  const row = add(table, "tr");
  for (const text of texts) add(row, tag, { textContent: text });
  return row;
}

function fillTables() {
  document.title = $("h1").textContent = data.title;
  const heads = addRow($("#figures"), "th", ["", ...takes.map((take) => take.label)]).children;
  takes.forEach((take, n) => (heads[n + 1].style.color = take.colour));
  addRow($("#figures"), "td", ["Frames", ...takes.map((take) => take.frames)]);
  addRow($("#figures"), "td", ["Rate (fps)", ...takes.map((take) => +take.fps.toFixed(3))]);
  for (const texts of data.figures) addRow($("#figures"), "td", texts);

  const columns = ["Clip", "Frames", "Kind", "Size", "Severity", "Joints", ""];
  addRow($("#defects"), marks.length ? "th" : "td", marks.length ? columns : ["None found"]);
  for (const mark of marks) {
    const { start, end, kind, size, severity, names, detail } = mark.defect;
    const joints = names.slice(0, 3).join(", ") + (names.length > 3 ? ` and ${names.length - 3} more` : "");
    const frames = end > start ? `${start}–${end}` : start;
    mark.row = addRow($("#defects"), "td", [mark.take.label, frames, kind, size, severity, joints, detail]);
    mark.row.children[0].style.color = mark.take.colour;
    mark.row.children[4].className = severity;
    mark.row.tabIndex = 0;
    mark.row.onclick = () => visit(mark);
    mark.row.onkeydown = (event) => event.key === "Enter" && visit(mark);
  }
  const notes = new Set(takes.flatMap((take) => take.notes));
  for (const [list, lines] of [[$("#steps"), data.steps], [$("#notes"), [...notes]]]) {
    for (const line of lines) add(list, "li", { textContent: line });
    list.parentElement.hidden = !lines.length;
  }
}

function fillTimeline() {
  $("#scrub").max = last;
  for (const take of takes) {
    const lane = add($("#lanes"), "div", { className: "lane", title: take.label });
    lane.style.color = take.colour;
    const share = (frames) => `${(100 * frames * fps) / take.fps / Math.max(last, 1)}%`;
    const own = marks.filter((mark) => mark.take === take);
    own.sort((a, b) => b.defect.end - b.defect.start - (a.defect.end - a.defect.start));
    for (const mark of own) {
      const { start, end, kind, size, severity } = mark.defect;
      const button = add(lane, "button", { className: `mark ${severity}`, title: `${kind}, ${size}`, tabIndex: -1 });
      Object.assign(button.style, { left: share(start), width: share(end - start) });
      button.onclick = () => visit(mark);
    }
  }
}

function show() {
  const frame = Math.round(seconds * fps);
  $("#scrub").value = frame;
  $("#frame").textContent = `Frame ${frame} · ${seconds.toFixed(2)} s`;
  for (const { take, defect, row } of marks) {
    const own = take.frameAt(seconds);
    row.classList.toggle("now", defect.start <= own && own <= defect.end);
  }
  view.draw(seconds, $("#ghost").checked, $("#follow").checked);
}

function play(on) {
  if (on && playingSince === null) requestAnimationFrame(advance);
  playingSince = on ? performance.now() : null;
  $("#play").textContent = on ? "Pause" : "Play";
}

function advance() {
  if (playingSince === null) return;
  const now = performance.now();
  seconds += ((now - playingSince) / 1000) * $("#speed").value;
  if (seconds > last / fps) seconds = 0;
  playingSince = now;
  show();
  requestAnimationFrame(advance);
}

function goTo(time) {
  play(false);
  seconds = Math.max(0, Math.min(time, last / fps));
  show();
}

function visit({ take, defect }) {
  goTo(defect.start / take.fps);
}

function nextDefect(direction) {
  const waits = marks.map(({ take, defect }) => direction * (defect.start / take.fps - seconds));
  const wait = Math.min(...waits.filter((each) => each > 1e-6));
  if (wait < Infinity) goTo(seconds + direction * wait);
}

function stepBy(frames, event) {
  goTo((Math.round(seconds * fps) + frames * (event.shiftKey ? 10 : 1)) / fps);
}

const KEYS = {
  " ": () => play(playingSince === null),
  arrowleft: (event) => stepBy(-1, event),
  arrowright: (event) => stepBy(1, event),
  home: () => goTo(0),
  end: () => goTo(Infinity),
  "[": () => nextDefect(-1),
  "]": () => nextDefect(1),
  g: () => $("#ghost").click(),
  f: () => $("#follow").click(),
  a: () => view.orbit(0.1, 0),
  d: () => view.orbit(-0.1, 0),
  w: () => view.orbit(0, 0.1),
  s: () => view.orbit(0, -0.1),
  "+": () => view.approach(1.2),
  "-": () => view.approach(1 / 1.2),
};

function listen() {
  const canvas = $("canvas");
  $("#play").onclick = KEYS[" "];
  $("#scrub").oninput = (event) => goTo(event.target.value / fps);
  $("#ghost").onchange = $("#follow").onchange = window.onresize = show;
  canvas.onpointerdown = (event) => canvas.setPointerCapture(event.pointerId);
  canvas.onpointermove = (event) => {
    if (!canvas.hasPointerCapture(event.pointerId)) return;
    view.orbit(event.movementX / 150, event.movementY / 150);
    show();
  };
  canvas.onwheel = (event) => {
    event.preventDefault();
    view.approach(Math.exp(-Math.sign(event.deltaY) * 0.12));
    show();
  };
  document.onkeydown = (event) => {
    const action = KEYS[event.key.toLowerCase()];
    if (!action || event.metaKey || (event.ctrlKey && !event.altKey)) return;
    event.preventDefault();
    action(event);
    show();
  };
  // A focused button or box would take the same Space for a click.
  document.onkeyup = (event) => event.key === " " && event.preventDefault();
}

$("#ghosting").hidden = takes.length < 2;
fillTables();
fillTimeline();
listen();
show();
