// The chosen issue: its heading, one of its incidents, and the table of them all.

const INCIDENTS_AT_ONCE = 50;
const open = { id: null, stamp: null, details: null, incident: null, drawn: null, listed: 0, unfolded: new Set() };

async function drawIssue(time) {
  const issue = issueOf(state.chosen);
  detail.hidden = !issue;
  if (open.id !== issue?.id) {
    Object.assign(open, { id: issue?.id, stamp: null, details: null, incident: null, drawn: null, listed: INCIDENTS_AT_ONCE });
    fill($("incident"));
    fill($("issue-foot"));
  }
  if (!issue) return;
  drawIssueHead(issue);
  if (open.stamp !== state.summary.stamp && !(await loadIssue(issue))) return;
  showIncident(incidentToShow(issue, time));
}

async function loadIssue(issue) {
  const { stamp } = state.summary;
  $("incident").ariaBusy = String(!open.details);
  const outcome = await loadDetails(issue).catch((error) => error);
  if (open.id !== issue.id) return false; // the user has moved on
  $("incident").ariaBusy = "false";
  if (outcome instanceof Error) {
    if (!open.details) fill($("incident"), el("p", { class: "absent", role: "alert" }, outcome.message));
    return false;
  }
  Object.assign(open, { stamp, details: outcome });
  drawIssueHead(issueOf(issue.id));
  return true;
}

// The one at `time`; else the one on show, or the best, of those in the chosen run and build.
function incidentToShow(issue, time) {
  const { incidents, best } = open.details;
  const times = new Set(time ? [time] : state.matches[placeInList(issue.id)]?.seen.map(([when]) => when));
  const fitting = incidents.filter((one) => times.has(one.time));
  const withId = (id) => fitting.find((one) => one.id === id);
  const silenced = filters.status === "silenced" && fitting.findLast((one) => one.silenced);
  const inBuild = isComparing() && fitting.findLast((one) => one.build === filters.build && one.clip);
  return withId(open.incident?.id) || silenced || inBuild || (withId(best) ?? fitting.find((one) => one.clip) ?? fitting[0] ?? incidents[0]);
}

function drawIssueHead(issue) {
  const { builds } = state.summary;
  const names = [...new Set(issue.seen.map(([, , build]) => builds[build]))].filter(present);
  const inBuilds = names.length > 3 ? ` in ${names.length} builds` : names.length ? ` in build${names.length > 1 ? "s" : ""} ${names.join(", ")}` : "";
  const seen = el("span", { class: "quiet" }, `${seenTimes(issue.seen)}${inBuilds}`);
  const tickets = (open.details?.tickets ?? []).map(({ name, url }) => link(name, url));
  const facts = el("p", { class: "row" }, badges(issue), seen, el("code", { class: "quiet" }, issue.id), tickets);
  fill($("issue-head"), el("h3", { id: "issue-title" }, issue.title), served && actionButtons(issue), facts);
}

function showIncident(incident) {
  const { incidents } = open.details;
  const place = incidents.indexOf(incident);
  open.incident = incident;
  // News of a run that is still going must not restart the clip that is being watched.
  const drawn = JSON.stringify([incident.id, incident.clip, incident.marked, incident.comparison]);
  if (open.drawn !== drawn) {
    const stepperRow = $("stepper") ?? el("div", { id: "stepper", class: "row stepper" });
    const focused = stepperRow.contains(document.activeElement) && document.activeElement;
    fill($("incident"), stepperRow, mediaOf(incident), el("div", { id: "facts" }));
    if (focused) focused.focus({ preventScroll: true });
  }
  open.drawn = drawn;
  fill($("stepper"), stepper(incident, place));
  fill($("facts"), notesOf(incidents, incident), factsOf(incident));
  fill($("issue-foot"), incidents.length > 1 && folded("incidents", `All ${count(incidents.length, "incident")}`, incidentTable), historyOf(open.details));
}

function stepper(incident, place) {
  const { incidents } = open.details;
  const which = incidents.length > 1 ? `Incident ${(place + 1).toLocaleString("en")} of ${incidents.length.toLocaleString("en")}` : "Incident";
  const about = [incidentName(incident), incident.length].filter(present).join(" · ");
  const isHidden = incident.silenced && issueOf(open.id).status === "dismissed";
  const title = "It is not what was dismissed. It becomes an issue of its own.";
  const bringBack = served && isHidden && incidents.length > 1 && button("Bring back this one", once(() => bringBackIncident(incident)), { title });
  const clips = incidents.filter((one) => one.clip);
  const nextClip = incidents.slice(place + 1).find((one) => one.clip) ?? clips[0];
  const clipsAreFew = clips.length > 0 && clips.length < incidents.length;
  const steps = [
    clipsAreFew && button(`Next of ${count(clips.length, "clip")}`, () => goTo(nextClip), { name: "clips", off: nextClip === incident }),
    button("Earlier", () => stepIncident(-1), { key: "h", off: place === 0 }),
    button("Later", () => stepIncident(1), { key: "l", off: place === incidents.length - 1 }),
  ];
  return [el("p", {}, el("strong", {}, which), " ", el("span", { class: "quiet" }, about), " ", incident.silenced && badge("silenced", "doubtful")), bringBack, ...(incidents.length > 1 ? steps : [])];
}

const incidentName = ({ time, build }) => [daySecond(time), build && `build ${build}`].filter(present).join(" · ");

function stepIncident(by) {
  const next = open.details?.incidents[open.details.incidents.indexOf(open.incident) + by];
  if (!next) return;
  showIncident(next);
  fill($("spoken"), $("stepper").firstElementChild.textContent);
}

function goTo(incident) {
  showIncident(incident);
  $("stepper").scrollIntoView({ block: "nearest" });
}

function crashOf({ crash }) {
  if (!crash) return null;
  const frame = { class: "log", tabindex: 0, role: "group", "aria-label": "The end of the game's log" };
  const log = el("div", frame, el("pre", {}, crash.log));
  const silent = el("p", { class: "quiet" }, "The game's log was empty.");
  return el("section", { class: "crash" }, el("h4", {}, crash.ending), crash.log ? log : silent);
}

// Every incident's notes, since nobody will step through a hundred to find the one that has some.
function notesOf(incidents, shown) {
  const notes = incidents.flatMap((incident) =>
    incident.notes.map(({ text, time }, number) => {
      const where = incident !== shown && button("Show its incident", () => goTo(incident), { class: "link", name: `${incident.id} ${number}` });
      return el("blockquote", { class: "note" }, el("p", {}, text), el("span", { class: "quiet" }, dayMinute(time), " "), where);
    }),
  );
  const own = open.details.notes.map(({ text, time }) => el("blockquote", { class: "note" }, el("p", {}, text), el("span", { class: "quiet" }, dayMinute(time))));
  return own.length + notes.length > 0 && el("section", {}, el("h4", {}, "Notes"), own, notes);
}

function factsOf(incident) {
  const groups = incident.facts.filter(([, rows]) => rows.length);
  return el("div", { class: "facts" }, groups.map(([heading, rows]) => el("section", {}, el("h4", {}, heading), pairs(rows))));
}

// `content` is called only once it is unfolded.
function folded(name, heading, content) {
  const fold = el("details", { open: open.unfolded.has(name) }, el("summary", { "data-name": name }, heading));
  const update = () => {
    open.unfolded[fold.open ? "add" : "delete"](name);
    if (fold.open && fold.children.length === 1) fold.append(content());
  };
  fold.ontoggle = update;
  update();
  return fold;
}

function incidentTable() {
  const { incidents } = open.details;
  const rows = incidents.slice(0, open.listed).map((one) => {
    const when = button(daySecond(one.time), () => goTo(one), { class: "link", name: one.id });
    const evidence = one.clip ? "Clip" : one.marked ? "Pictures" : "";
    return row([when, badge(one.severity, one.severity), one.length, one.build, [evidence, " ", one.silenced && badge("silenced", "doubtful")]], { "aria-current": one === open.incident && "true" });
  });
  const showMore = () => {
    open.listed += 4 * INCIDENTS_AT_ONCE;
    showIncident(open.incident);
  };
  const more = incidents.length > open.listed && button("Show more incidents", showMore);
  const all = table("Table of incidents", ["When", "Severity", "Length", "Build", "Evidence"], rows);
  return el("div", {}, all, more);
}

function historyOf({ history }) {
  const { id } = open;
  const line = ({ time, text, number }) => {
    const takeBack = once(() => undo({ changes: [[id, number]], text }));
    return [dayMinute(time), [text, " ", served && number !== null && button("Undo this", takeBack, { class: "link", name: `undo ${number}` })]];
  };
  return history.length > 0 && folded("history", "History", () => pairs(history.map(line)));
}
