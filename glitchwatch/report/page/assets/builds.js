// Two builds side by side: which issues are new, persisting and gone. The rules are `compare`'s.

const CHANGES = ["new", "persisting", "gone"];
const NOT_WRITTEN = "This report compares each of the latest builds with those before it. For any other two, use glitchwatch report --serve.";
const compared = { asked: null, pair: null, issues: {}, doubts: [], problem: null };

const isComparing = () => Boolean(filters.since && filters.build);
const buildPlace = (name) => state.summary.builds.indexOf(name);

// Asks once for each pair of builds and each state of the store, and then draws the issues again.
function loadComparison() {
  if (!isComparing()) return Object.assign(compared, { asked: null, pair: null });
  const places = [filters.since, filters.build].map(buildPlace);
  const pair = places.join("-");
  const asked = `${pair} ${state.summary.stamp}`;
  if (compared.asked === asked) return;
  if (compared.pair !== pair) Object.assign(compared, { pair: null, issues: {}, doubts: [], problem: null });
  compared.asked = asked;
  const file = state.summary.comparisons?.[pair];
  const answer = served ? ask(`builds/${places.join("/")}`) : file ? loadScript(file) : Promise.reject(new Error(NOT_WRITTEN));
  answer
    .then((found) => ({ ...found, problem: null }))
    .catch((error) => ({ issues: {}, doubts: [], problem: error.message }))
    .then((found) => {
      if (compared.asked !== asked) return;
      Object.assign(compared, found, { pair });
      drawIssues();
    });
}

function drawComparison() {
  const box = $("builds");
  box.hidden = !isComparing();
  if (box.hidden) return;
  const heading = el("strong", {}, `From ${filters.since} to ${filters.build}`);
  if (compared.problem) return fill(box, heading, el("span", { role: "alert" }, compared.problem));
  const rows = Object.values(compared.issues);
  const toggles = CHANGES.map((change) => {
    const only = () => {
      filters.change = filters.change === change ? "" : change;
      drawIssues();
    };
    const label = `${rows.filter((one) => one.change === change).length.toLocaleString("en")} ${change}`;
    return button(label, only, { name: change, "aria-pressed": String(filters.change === change) });
  });
  const doubts = compared.doubts.length > 0 && el("p", { class: "quiet" }, compared.doubts.join(" "));
  fill(box, heading, compared.pair ? toggles : "Comparing…", doubts);
}

// What the issue is in the chosen build. Its status is another matter, and the same in every build.
function buildBadge(issue) {
  const { builds } = state.summary;
  const build = filters.build || (builds.length === 1 && builds[0]);
  const said = (text, classes) => el("span", { class: `badge standing ${classes}` }, text);
  const difference = isComparing() && compared.issues[issue.id];
  if (difference) {
    const { change, sure, regressed, known_from } = difference;
    if (regressed) return said(`Regressed in ${build}`, "critical");
    const text = { new: `New in ${build}`, persisting: known_from ? `Known from ${known_from}` : "Persisting", gone: `Gone in ${build}` }[change];
    return said(sure ? text : `${text}?`, { new: "new", persisting: "low", gone: sure ? "clean" : "doubtful" }[change]);
  }
  const [standing, knownFrom] = (build && issue.standings[buildPlace(build)]) || [];
  if (standing === "known") return said(`Persisting since ${knownFrom}`, "low");
  return standing && said(`${capital(standing)} in ${build}`, standing === "new" ? "new" : "critical");
}

function ratesOf(issue) {
  const rates = isComparing() && compared.issues[issue.id]?.rates;
  return rates && rates.map((rate) => (rate === "-" ? "none" : rate)).join(" → ");
}
