// Where the page's data comes from: files beside it, or `report --serve`.

const state = {
  summary: JSON.parse($("summary").textContent),
  matches: [], // {issue, seen}: what passes the filters, in order
  chosen: null, // an issue's id
};
const served = state.summary.served;
const issueOf = (id) => state.summary.issues.find((issue) => issue.id === id);
const isRegression = (issue) => issue.kind === "regression";
// People accept a regression, which is stored as dismissed. Here "new" is only ever said of a build.
const statusWord = (issue, status = issue.status) => (status === "new" ? "undecided" : isRegression(issue) && status === "dismissed" ? "accepted" : status);

async function ask(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" } };
  let answer, fields;
  try {
    answer = await fetch(path, body && { ...post, body: JSON.stringify(body) });
    fields = answer.status === 204 ? null : await answer.json();
  } catch {
    throw new Error("glitchwatch does not answer. Run glitchwatch report --serve again, and open its new address.");
  }
  if (!answer.ok) throw Object.assign(new Error(fields.error), { isRefusal: true });
  return fields;
}

const loadDetails = (issue) => (served ? ask(issue.details) : loadScript(issue.details));

// A page on disk may not fetch its neighbours, but it may run them.
function loadScript(src) {
  return new Promise((resolve, reject) => {
    const script = el("script", { src });
    script.onload = script.onerror = () => {
      script.remove();
      if (script.details) resolve(script.details);
      else reject(new Error("This report's files are missing. Extract or copy its whole folder, or reload the page if it was written again."));
    };
    document.head.append(script);
  });
}
