// Keeps a served page in step with the store, which a run or another person may be changing.

const POLL_MS = 3000;
const unsaved = []; // {ids, status} of decisions that are shown, and not yet answered
let saved = state.summary; // as the server last told it
let requests = Promise.resolve();

// One at a time, so that answers arrive in the order of the keys that were pressed.
function inTurn(job) {
  const outcome = requests.then(job);
  requests = outcome.catch(() => {});
  return outcome;
}

function showSaved() {
  const statuses = new Map(unsaved.flatMap(({ ids, status }) => ids.map((id) => [id, status])));
  const issues = saved.issues.map((issue) => (statuses.has(issue.id) ? { ...issue, status: statuses.get(issue.id) } : issue));
  state.summary = { ...saved, issues };
  drawOverview();
  drawFilters();
  drawIssues();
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

function startLive() {
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  poll();
}
