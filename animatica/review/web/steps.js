// The editor of a repair's steps. A step is an object as a plan file has it.

// What the inputs of the numeric options accept, as cleanup/plan.py does.
const NUMBER_INPUTS = {
  strength: { min: 0, max: 100, step: "any", required: true },
  fade: { min: 0, max: 1e9, step: 1, required: true },
  until: { min: 0, max: 1e9, step: 1, placeholder: "end" },
  floor: { min: -1e6, max: 1e6, step: "any", placeholder: "found" },
  by: { min: -1e6, max: 1e6, step: "any", required: true },
};

const UNITS = { fade: "frames", until: "frame", floor: "m", by: "m" };

// Lists the plan's steps. An edit changes the plan in place, and then calls onEdit.
function showSteps(plan, onEdit) {
  $("#steps").replaceChildren();
  $("#step-count").textContent = plan.steps.length;
  for (const step of plan.steps) addStep(step, onEdit);
  if (!plan.steps.length) addElement($("#steps"), "li", { textContent: "Nothing was changed." });
}

// Marks the steps that the last replay undid, given a flag for each.
function showWithdrawn(flags) {
  document.querySelectorAll("#steps .withdrawn").forEach((line, n) => (line.hidden = !flags[n]));
}

function addStep(step, onEdit) {
  step.frames ??= [0, lastFrame]; // a step that was typed by hand may leave out these and its joints
  const item = addElement($("#steps"), "li", { className: step.enabled === false ? "off" : "" });
  const title = addElement(item, "label");
  addCheckbox(title, "enabled", step.enabled !== false, (isOn) => {
    step.enabled = isOn ? undefined : false;
    item.className = isOn ? "" : "off";
    onEdit();
  });
  title.append(` ${step.op} on ${several([step.joints ?? "all joints"].flat())}`);
  const reason = addElement(item, "p", { className: "dim", textContent: `${step.why ?? ""} ` });
  addElement(reason, "button", { textContent: "Go to", onclick: () => goToFrame(step.frames[0]) });
  const withdrawn = "Withdrawn: it made the take worse. Tick force to keep it.";
  addElement(item, "p", { className: "withdrawn high", textContent: withdrawn, hidden: true });

  const fields = addElement(item, "div", { className: "fields" });
  const field = (name) => addElement(fields, "label", { textContent: UNITS[name] ? `${name} (${UNITS[name]}) ` : `${name} ` });
  const setter = (name) => (value) => {
    step[name] = value;
    onEdit();
  };
  addFrameInputs(field("frames"), step, onEdit);
  for (const [name, fallback] of Object.entries(page.operations[step.op] ?? {})) {
    addOption(field(name), name, step[name] ?? fallback, setter(name));
  }
  addCheckbox(field("force"), "force", Boolean(step.force), setter("force"));
}

// The first and last frame. Each limits the other.
function addFrameInputs(label, step, onEdit) {
  const inputs = ["first", "last"].map((name, end) => {
    if (end) label.append(" to ");
    return addNumber(label, name, step.frames[end], { step: 1, required: true }, (frame) => {
      step.frames[end] = frame;
      setLimits();
      onEdit();
    });
  });
  function setLimits() {
    Object.assign(inputs[0], { min: 0, max: step.frames[1] });
    Object.assign(inputs[1], { min: step.frames[0], max: lastFrame });
  }
  setLimits();
}

function addOption(label, name, value, onChange) {
  if (page.choices[name]) {
    const select = addElement(label, "select", { name, onchange: () => onChange(select.value) });
    for (const choice of page.choices[name]) select.add(new Option(choice, choice, false, choice === value));
  } else if (typeof value === "boolean") {
    addCheckbox(label, name, value, onChange);
  } else if (Array.isArray(value)) {
    const vector = [...value];
    vector.forEach((part, axis) => {
      addNumber(label, `${name} ${"xyz"[axis]}`, part, NUMBER_INPUTS[name], (changed) => {
        vector[axis] = changed;
        onChange([...vector]);
      });
    });
  } else {
    addNumber(label, name, value, NUMBER_INPUTS[name], onChange);
  }
}

function addCheckbox(label, name, checked, onChange) {
  const box = addElement(label, "input", { type: "checkbox", name, checked });
  box.onchange = () => onChange(box.checked);
}

// An input that reports only what its limits allow, and goes back otherwise. Empty is undefined.
function addNumber(label, name, value, limits, onChange) {
  const input = addElement(label, "input", { type: "number", name, ariaLabel: name, ...limits });
  input.value = input.defaultValue = value ?? "";
  input.onchange = () => {
    if (!input.checkValidity()) {
      showStatus(`${name}: ${input.validationMessage}`, true);
      input.value = input.defaultValue;
      return;
    }
    input.defaultValue = input.value;
    onChange(input.value === "" ? undefined : input.valueAsNumber);
  };
  return input;
}
