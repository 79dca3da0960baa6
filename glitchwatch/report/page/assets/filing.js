// Files an issue to a tracker, or as a zip.

const NO_TRACKER = "To file to a tracker, start glitchwatch report --serve with --github OWNER/NAME or --jira PROJECT.";
const { destinations } = state.summary;
let filingId = null;

function openFiling() {
  const issue = issueOf(state.chosen);
  if (!issue || $("filing").open) return;
  if ($("filing-send").ariaDisabled === "true") return $("filing").showModal(); // still sending
  filingId = issue.id;
  const choices = destinations.map(({ name, label }, place) =>
    el("label", {}, el("input", { type: "radio", name: "destination", value: name, checked: place === 0 }), " ", label),
  );
  fill($("filing-title"), issue.title);
  fill($("destinations"), choices);
  const incidents = filingChoices();
  fill($("filing-incidents"), incidents);
  $("filing-incidents").parentElement.hidden = incidents.length < 2;
  fill($("filing-note"), issue.filed ? "It has a ticket already. Filing it there again adds a comment." : destinations.length > 1 ? "" : NO_TRACKER);
  fill($("filing-error"));
  $("filing").showModal();
}

function filingChoices() {
  if (open.id !== filingId || !open.incident) return [];
  const best = open.details.incidents.find((one) => one.id === open.details.best);
  const choice = (one, label) =>
    el("label", {}, el("input", { type: "radio", name: "incident", value: one.id, checked: one === open.incident }), ` ${label}: ${incidentName(one)}`);
  return [choice(open.incident, "The one on screen"), best && best !== open.incident && choice(best, "The clearest")].filter(Boolean);
}

// Not in turn: a tracker may take minutes, and triage goes on meanwhile.
async function file(event) {
  event.preventDefault();
  const send = $("filing-send");
  if (send.ariaDisabled === "true") return;
  send.ariaDisabled = "true";
  fill(send, "Filing…");
  fill($("filing-error"));
  try {
    const form = new FormData(event.target);
    const filed = await ask("file", { issue: filingId, to: form.get("destination"), incident: form.get("incident") });
    $("filing").close();
    tellFiled(filed);
  } catch (error) {
    if ($("filing").open) fill($("filing-error"), error.message);
    else complain(`Not filed. ${error.message}`);
  }
  send.ariaDisabled = "false";
  fill(send, "File");
  refresh();
}

function tellFiled({ text, key, url, download, problem }) {
  const save = download && el("a", { href: download, download: key }, key);
  if (problem) complain(problem);
  tell([text, save || (key && link(key, url))]);
  if (save) save.click();
}

function startFiling() {
  $("filing").firstElementChild.onsubmit = file;
  $("filing-cancel").onclick = () => $("filing").close();
}
