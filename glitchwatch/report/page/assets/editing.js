// The dialogs that rename, merge and split issues.

const field = (label, control) => el("label", { class: "field" }, el("span", {}, label), control);
const titleInput = (attributes) => el("input", { type: "text", name: "title", maxlength: 180, ...attributes });

// `send` takes the form's fields. If it fails, the dialog stays open with what was typed.
function openForm({ heading, verb, parts, send, wide = false }) {
  const dialog = $("editing");
  const problem = el("p", { class: "problem", role: "alert" });
  const submit = el("button", { class: "primary" }, verb);
  const onsubmit = (event) => {
    event.preventDefault();
    if (submit.ariaDisabled === "true") return;
    submit.ariaDisabled = "true";
    inTurn(async () => {
      try {
        const answer = await send(new FormData(event.target));
        dialog.close();
        showChange(answer);
      } catch (error) {
        if (dialog.open && dialog.contains(problem)) fill(problem, error.message);
        else complain(`Not saved. ${error.message}`);
        submit.ariaDisabled = "false";
      }
    });
  };
  const onkeydown = (event) => event.key === "Enter" && (event.ctrlKey || event.metaKey) && event.currentTarget.requestSubmit();
  const buttons = el("div", { class: "row" }, button("Cancel", () => dialog.close()), submit);
  fill(dialog, el("form", { autocomplete: "off", onsubmit, onkeydown }, el("h2", { id: "editing-heading" }, heading), parts, problem, buttons));
  dialog.classList.toggle("wide", wide);
  dialog.showModal();
}

function showChange(answer) {
  selected.clear();
  showSaved();
  if (issueOf(answer?.issue)) choose(answer.issue, { focus: true, reveal: true });
}

function openEditing(issues = targets(), first = "title") {
  if (!issues.length) return;
  const only = issues.length === 1 && issues[0];
  const levels = SEVERITIES.map((level) => new Option(capital(level), level));
  const parts = [
    only && field("Title", titleInput({ value: only.title, required: true })),
    field("Severity", el("select", { name: "severity" }, new Option(only ? `Keep ${only.severity}` : "Keep as they are", ""), levels)),
    field("Add a note", el("textarea", { name: "note", rows: 4, maxlength: 4000 })),
  ];
  const send = async (form) => {
    // A title that was not touched goes on following the issue's incidents.
    const title = only && form.get("title") !== only.title ? form.get("title") : null;
    const remarks = { title, severity: form.get("severity") || null, note: form.get("note").trim() || null };
    if (!Object.values(remarks).some(present)) return null;
    return change("decide", { issues: issues.map((issue) => issue.id), ...remarks }, `Edited: ${title ?? named(issues)}`);
  };
  openForm({ heading: only ? "Edit this issue" : `Edit ${named(issues)}`, verb: "Save", parts, send });
  const control = $("editing").querySelector(`[name=${first}]`);
  control?.focus();
  control?.select();
}

function openMerging() {
  const issues = selectedIssues();
  if (issues.length < 2) return tell(["To merge, select two issues or more: tick them in the list, or press x."]);
  const kept = issues.find((issue) => ["confirmed", "regressed", "resolved"].includes(issue.status)) ?? issues[0];
  const choices = issues.map((issue) => {
    const radio = el("input", { type: "radio", name: "kept", value: issue.id, checked: issue === kept });
    const words = el("span", {}, issue.title, " ", el("span", { class: "quiet" }, `${statusWord(issue)}, ${seenTimes(issue.seen).toLowerCase()}`));
    return el("label", { class: "pictured" }, radio, thumbnailOf(issue.thumbnail), words);
  });
  const parts = [
    el("p", { class: "quiet" }, "They become one issue. A later incident like any of them joins it."),
    el("fieldset", {}, el("legend", {}, "Keep the id and status of"), el("div", { class: "choices" }, choices)),
    field("New title, if any", titleInput()),
  ];
  const send = (form) => {
    const ids = [...new Set([form.get("kept"), ...issues.map((issue) => issue.id)])];
    return change("merge", { issues: ids, title: form.get("title").trim() || null }, `Merged ${named(issues)}`);
  };
  openForm({ heading: `Merge ${named(issues)}`, verb: "Merge", parts, send });
}

function openSplitting() {
  const issue = issueOf(state.chosen);
  if (!issue || !open.details || open.id !== issue.id) return;
  if (open.details.incidents.length < 2) return tell(["This issue has only one incident, so there is nothing to split off."]);
  const choices = open.details.incidents.map((one) => {
    const box = el("input", { type: "checkbox", name: "incident", value: one.id, checked: one === open.incident });
    return el("label", {}, thumbnailOf(one.marked ?? one.before), el("span", {}, box, " ", incidentName(one)));
  });
  const parts = [
    el("p", { class: "quiet" }, "They become a new, undecided issue. A later incident like them joins that one."),
    el("fieldset", {}, el("legend", {}, "The incidents that are another bug"), el("div", { class: "choices gallery" }, choices)),
    field("Its title, if any", titleInput()),
  ];
  const send = (form) => splitOff(issue, form.getAll("incident"), form.get("title").trim() || null);
  openForm({ heading: "Split this issue", verb: "Split off", parts, send, wide: true });
  $("editing").querySelector(":checked")?.focus();
}

function splitOff(issue, incidents, title) {
  return change("split", { issue: issue.id, incidents, title }, `Split ${count(incidents.length, "incident")} off: ${issue.title}`);
}

// The dismissal stands for the issue's other incidents.
function bringBackIncident(incident) {
  const issue = issueOf(open.id);
  inTurn(() => splitOff(issue, [incident.id], null).then(showChange, (error) => complain(`Not brought back. ${error.message}`)));
}
