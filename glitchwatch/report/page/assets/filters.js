// Which issues are shown, and in what order. The choices are kept in the page's address.

const SEVERITIES = ["critical", "high", "medium", "low"];
const OPEN = ["new", "regressed", "confirmed"];
const FIRST_CHOICES = { words: "", status: "open", severity: "", kind: "", game: "", build: "", since: "", change: "", run: "", order: "" };
const ORDERS = {
  often: (a, b) => b.seen.length - a.seen.length,
  latest: (a, b) => b.seen.at(-1)[0] - a.seen.at(-1)[0],
  earliest: (a, b) => a.seen[0][0] - b.seen[0][0],
};
const filters = { ...FIRST_CHOICES };

function drawFilters() {
  const { issues, runs, builds } = state.summary;
  const among = (name) => [...new Set(issues.map((issue) => issue[name]))].filter(present).sort();
  const capitals = (values) => values.map((value) => [value, capital(value)]);
  const plain = (values) => values.filter(present).map((value) => [value, value]);
  const dismissed = ["dismissed", issues.some(isRegression) ? "Dismissed or accepted" : "Dismissed"];
  offer("status", "Any status", [["open", "Open"], ["new", "Undecided"], ...capitals(["regressed", "confirmed", "resolved"]), dismissed, ["silenced", "Silencing"]]);
  offer("severity", "Any severity", capitals(SEVERITIES));
  offer("kind", "Any kind", among("kind").map((kind) => [kind, isRegression({ kind }) ? "Differs from the baseline" : capital(kind)]));
  offer("game", "Any game", plain(among("game")));
  offer("build", "Any build", plain(builds));
  const others = plain(builds).filter(([name]) => name !== filters.build);
  offer("since", "Compare with…", others.map(([name]) => [name, `Compared with ${name}`]));
  $("filters").elements.since.hidden = builds.filter(present).length < 2;
  offer("run", "Any run", runs.toReversed().map((run) => [run.id, `${dayMinute(run.start)} ${run.command}`]));
  offer("order", "Worst first", [["often", "Most seen first"], ["latest", "Latest first"], ["earliest", "Earliest first"]]);
  $("filters").elements.words.value = filters.words;
  $("filters").hidden = $("unfold").hidden = !issues.length;
  const silenced = issues.reduce((sum, issue) => sum + (issue.status === "dismissed" ? issue.silenced : 0), 0);
  fill($("silenced"), `${silenced.toLocaleString("en")} silenced`);
  $("silenced").hidden = !silenced;
  $("silenced").ariaPressed = String(filters.status === "silenced");
}

function offer(name, any, choices) {
  const select = $("filters").elements[name];
  const all = [["", any], ...choices];
  if (!all.some(([value]) => value === filters[name])) filters[name] = FIRST_CHOICES[name];
  // Rebuilding an unchanged list would close it under the user's pointer.
  if (select.offered !== JSON.stringify(all)) fill(select, all.map(([value, text]) => new Option(text, value)));
  select.offered = JSON.stringify(all);
  select.value = filters[name];
  select.hidden = choices.length < 2 && !filters[name];
}

function findMatches() {
  const words = filters.words.toLowerCase().split(/\s+/).filter(present);
  const { issues, runs, builds } = state.summary;
  const chosenBuilds = isComparing() ? [filters.since, filters.build] : [filters.build];
  const inScope = ([, run, build]) => (!filters.run || runs[run].id === filters.run) && (!filters.build || chosenBuilds.includes(builds[build]));
  state.matches = issues
    .filter((issue) => passes(issue, words))
    .map((issue) => ({ issue, seen: issue.seen.filter(inScope) }))
    .filter(({ seen }) => seen.length);
  const placeOfChange = ({ issue }) => CHANGES.indexOf(compared.issues[issue.id].change);
  if (isComparing()) state.matches.sort((a, b) => placeOfChange(a) - placeOfChange(b));
  if (filters.order) state.matches.sort(ORDERS[filters.order]);
}

function passes(issue, words) {
  const change = compared.issues[issue.id]?.change;
  if (isComparing() && (!change || issue.status === "dismissed" || (filters.change && change !== filters.change))) return false;
  return (
    hasStatus(issue, words.length > 0) &&
    ["severity", "kind", "game"].every((name) => !filters[name] || filters[name] === issue[name]) &&
    words.every((word) => issue.words.includes(word))
  );
}

// A search also finds closed issues, and a resolved one is what a comparison should call gone.
function hasStatus(issue, isSearch) {
  if (filters.status === "silenced") return issue.status === "dismissed" && issue.silenced > 0;
  if (filters.status === "open") return isSearch || isComparing() || OPEN.includes(issue.status);
  return !filters.status || filters.status === issue.status;
}

function clearFilters() {
  Object.assign(filters, FIRST_CHOICES, { status: "", order: filters.order });
  drawFilters();
}

function readAddress() {
  const asked = new URLSearchParams(location.hash.slice(1));
  for (const name in filters) filters[name] = asked.get(name) ?? FIRST_CHOICES[name];
  return asked.get("issue");
}

// Back returns to the issue before a `step`.
function writeAddress(isStep) {
  const changed = Object.entries(filters).filter(([name, value]) => value !== FIRST_CHOICES[name]);
  if (state.chosen) changed.push(["issue", state.chosen]);
  try {
    history[isStep ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(changed)}`);
  } catch {
    // Safari refuses when a held key does this too often, and the page works without it.
  }
}
