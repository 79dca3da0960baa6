// The issues that are ticked, to be decided or merged at once. A filter does not untick them.

const selected = new Set();
let lastTicked = null;

const selectedIssues = () => [...selected].map(issueOf).filter(Boolean);
// What a key acts on.
const targets = () => (selected.size ? selectedIssues() : [issueOf(state.chosen)].filter(Boolean));

function tickBox(issue) {
  const onclick = ({ target, shiftKey }) => tick(issue.id, target.checked, shiftKey);
  const box = el("input", { type: "checkbox", "aria-label": `Select ${issue.title}`, "data-name": `select ${issue.id}`, "data-id": issue.id, tabindex: -1, onclick });
  return el("label", { class: "tick-box" }, box);
}

// With Shift, every row from the one that was ticked last.
function tick(id, isOn = !selected.has(id), isRange = false) {
  if (!id) return;
  const ends = [placeInList(lastTicked), placeInList(id)].sort((a, b) => a - b);
  const ids = isRange && ends[0] >= 0 ? state.matches.slice(ends[0], ends[1] + 1).map(({ issue }) => issue.id) : [id];
  for (const one of ids) selected[isOn ? "add" : "delete"](one);
  lastTicked = id;
  drawSelection();
}

function tickAll() {
  const ids = state.matches.map(({ issue }) => issue.id);
  if (ids.every((id) => selected.has(id))) selected.clear();
  else for (const id of ids) selected.add(id);
  drawSelection();
}

function clearSelection() {
  selected.clear();
  drawSelection();
}

function drawSelection() {
  if (!served) return;
  const known = new Set(state.summary.issues.map((issue) => issue.id));
  for (const id of selected) if (!known.has(id)) selected.delete(id);
  for (const box of $("list").querySelectorAll(".tick-box input")) box.checked = selected.has(box.dataset.id);
  const shown = state.matches.filter(({ issue }) => selected.has(issue.id)).length;
  $("all").parentElement.hidden = !state.matches.length;
  $("all").checked = shown > 0 && shown === state.matches.length;
  $("all").indeterminate = shown > 0 && !$("all").checked;
  $("selection").hidden = !selected.size;
  document.body.classList.toggle("selecting", selected.size > 0);
  if (!selected.size) return;
  const hidden = selected.size > shown ? `, ${selected.size - shown} not shown` : "";
  const issues = selectedIssues();
  fill(
    $("selection"),
    el("strong", { role: "status" }, `${selected.size.toLocaleString("en")} selected${hidden}`),
    decisionButtons(issues),
    button("Edit…", () => openEditing(issues), { key: "e" }),
    button("Merge…", openMerging, { key: "m", off: issues.length < 2 }),
    button("Clear", clearSelection),
  );
}
