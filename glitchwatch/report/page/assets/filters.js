// Which issues are shown, and in what order. The choices are kept in the page's address.

const SEVERITIES = ["critical", "high", "medium", "low"];
const OPEN = ["new", "regressed", "confirmed"];
const FIRST_CHOICES = { words: "", status: "open", severity: "", kind: "", game: "", build: "", run: "", order: "" };
const ORDERS = {
  often: (a, b) => b.seen.length - a.seen.length,
  latest: (a, b) => b.seen.at(-1)[0] - a.seen.at(-1)[0],
  earliest: (a, b) => a.seen[0][0] - b.seen[0][0],
};
const filters = { ...FIRST_CHOICES };

function drawFilters() {
  const { issues, runs, builds } = state.summary;
  const among = (name) => [...new Set(issues.map((issue) => issue[name]))].filter(present).sort();
  const named = (values) => values.map((value) => [value, capital(value)]);
  const plain = (values) => values.filter(present).map((value) => [value, value]);
  const dismissed = ["dismissed", issues.some(isRegression) ? "Dismissed or accepted" : "Dismissed"];
  offer("status", "Any status", [["open", "Open"], ...named([...OPEN, "resolved"]), dismissed]);
  offer("severity", "Any severity", named(SEVERITIES));
  offer("kind", "Any kind", among("kind").map((kind) => [kind, isRegression({ kind }) ? "Differs from the baseline" : capital(kind)]));
  offer("game", "Any game", plain(among("game")));
  offer("build", "Any build", plain(builds));
  offer("run", "Any run", runs.toReversed().map((run) => [run.id, `${dayMinute(run.start)} ${run.command}`]));
  offer("order", "Worst first", [["often", "Most seen first"], ["latest", "Latest first"], ["earliest", "Earliest first"]]);
  $("filters").elements.words.value = filters.words;
  $("filters").hidden = !issues.length;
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
  const inScope = ([, run, build]) =>
    (!filters.run || runs[run].id === filters.run) && (!filters.build || builds[build] === filters.build);
  state.matches = issues
    .filter((issue) => passes(issue, words))
    .map((issue) => ({ issue, seen: issue.seen.filter(inScope) }))
    .filter(({ seen }) => seen.length);
  if (filters.order) state.matches.sort(ORDERS[filters.order]);
}

function passes(issue, words) {
  const statuses = filters.status === "open" ? OPEN : [filters.status || issue.status];
  return (
    statuses.includes(issue.status) &&
    ["severity", "kind", "game"].every((name) => !filters[name] || filters[name] === issue[name]) &&
    words.every((word) => issue.words.includes(word))
  );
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

function writeAddress() {
  const changed = Object.entries(filters).filter(([name, value]) => value !== FIRST_CHOICES[name]);
  if (state.chosen) changed.push(["issue", state.chosen]);
  try {
    history.replaceState(null, "", `#${new URLSearchParams(changed)}`);
  } catch {
    // Safari refuses when a held key does this too often, and the page works without it.
  }
}
