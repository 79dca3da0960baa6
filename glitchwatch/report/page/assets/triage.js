// What `report --serve` adds: decisions, filing, and news of a run that is still going.

const POLL_MS = 3000;
const TOLD_MS = 20000;
const DECISIONS = [
  { status: "confirmed", label: "Confirm", key: "c", title: "It is a bug. Its clips are kept." },
  { status: "dismissed", label: "Dismiss", key: "d", title: "It is intended. Later runs keep quiet about its like." },
  { status: "resolved", label: "Resolve", key: "r", title: "It is fixed. If a later build has it, it is regressed." },
];
const ACCEPT = { ...DECISIONS[1], label: "Accept", title: "This change from the baseline is intended. Later runs keep quiet about it." };
const NO_TRACKER = "To file to a tracker, start glitchwatch report --serve with --github OWNER/NAME or --jira PROJECT.";
const { destinations } = state.summary;
const decided = []; // the ids of the issues changed on this page, the latest last
const unsaved = []; // {id, status} of decisions that are shown, and not yet answered
let saved = state.summary; // as the server last told it
let requests = Promise.resolve();
let filingId = null;

function actionButtons(issue) {
  const offered = DECISIONS.map((one) => (isRegression(issue) && one.status === ACCEPT.status ? ACCEPT : one));
  // The second click of a double click would land on the next issue.
  const decisions = offered.map(({ status, label, key, title }) =>
    button(label, (click) => click.detail > 1 || decide(status), { key, title, name: status, off: issue.status === status }),
  );
  const undoOwn = button("Undo", () => undo(issue.id), { off: !issue.can_undo, title: "Take back the last decision about this issue." });
  const file = button("File…", openFiling, { key: "f", class: "primary" });
  return el("div", { class: "row", role: "group", "aria-label": "Decide" }, decisions, undoOwn, file);
}

// One at a time, so that answers arrive in the order of the keys that were pressed.
function inTurn(job) {
  const outcome = requests.then(job);
  requests = outcome.catch(() => {});
  return outcome;
}

function showSaved() {
  const statuses = new Map(unsaved.map(({ id, status }) => [id, status]));
  const issues = saved.issues.map((issue) => (statuses.has(issue.id) ? { ...issue, status: statuses.get(issue.id) } : issue));
  state.summary = { ...saved, issues };
  drawOverview();
  drawFilters();
  drawIssues();
}

// The page moves on at once, and goes back if the decision cannot be saved.
function decide(status) {
  const issue = issueOf(state.chosen);
  if (!issue || issue.status === status) return;
  const decision = { id: issue.id, status };
  unsaved.push(decision);
  showSaved();
  inTurn(async () => {
    try {
      const answer = await ask(`issues/${issue.id}/status`, { status });
      saved = answer.summary;
      if (answer.changed) decided.push(issue.id);
      tell([`${capital(statusWord(issue, status))}: ${issue.title}`, answer.changed && button("Undo", () => undo(), { key: "u" })]);
    } catch (error) {
      complain(`Not ${statusWord(issue, status)}: ${issue.title}. ${error.message}`);
    }
    unsaved.splice(unsaved.indexOf(decision), 1);
    showSaved();
  });
}

// With no id: the last decision made on this page, or else the chosen issue's.
function undo(wanted) {
  inTurn(async () => {
    const id = wanted ?? decided.at(-1) ?? state.chosen;
    if (!id) return;
    if (decided.includes(id)) decided.splice(decided.lastIndexOf(id), 1);
    try {
      saved = (await ask(`issues/${id}/undo`, {})).summary;
      showSaved();
      choose(id, { focus: !detail.contains(document.activeElement) });
      tell([`Undone. It is ${statusWord(issueOf(id))} again: ${issueOf(id).title}`]);
    } catch (error) {
      complain(`Not undone. ${error.message}`);
    }
  });
}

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
  fill($("filing-note"), issue.filed ? "It has a ticket already. Filing it there again adds a comment." : destinations.length > 1 ? "" : NO_TRACKER);
  fill($("filing-error"));
  $("filing").showModal();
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
    const filed = await ask(`issues/${filingId}/file`, { to: event.target.elements.destination.value });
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

const closer = (box) => button("×", () => fill(box), { "aria-label": "Close this message" });

function tell([text, ...more]) {
  const box = $("done");
  fill(box, el("span", {}, text), more, closer(box));
  clearTimeout(box.timer);
  if (!box.querySelector("a")) box.timer = setTimeout(() => box.matches(":hover, :focus-within") || fill(box), TOLD_MS);
}

// It stays until it is closed, so that later successes do not hide it.
function complain(text) {
  fill($("done"));
  fill($("error"), el("span", {}, text), closer($("error")));
}

function refresh() {
  return inTurn(async () => {
    try {
      const news = await ask(`summary?after=${saved.stamp}`);
      if (news) {
        const more = news.issues.length - saved.issues.length;
        saved = news;
        showSaved();
        if (more > 0) fill($("spoken"), count(more, "new issue"));
      }
      showConnection("clean", "● Live");
    } catch (error) {
      showConnection("failed", `Not up to date. ${error.message}`);
    }
  });
}

function showConnection(tone, text) {
  $("connection").className = tone;
  if ($("connection").textContent !== text) fill($("connection"), text);
}

async function poll() {
  if (!document.hidden) await refresh();
  setTimeout(poll, POLL_MS);
}

function startTriage() {
  $("filing").firstElementChild.onsubmit = file;
  $("filing-cancel").onclick = () => $("filing").close();
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  poll();
}
