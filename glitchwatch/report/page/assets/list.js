// The list of issues. It is drawn a few rows at a time, so thousands cost no more than fifty.

const ROWS_AT_ONCE = 50;
const DETAIL_ROOM_PX = 500; // for an issue's heading, its clip and the clip's controls
const narrow = matchMedia("(max-width: 52rem)");
const detail = $("detail"); // which is out of the document for a moment while rows are replaced
let rowsShown = ROWS_AT_ONCE;

const placeInList = (id) => state.matches.findIndex(({ issue }) => issue.id === id);
const seenTimes = (seen) => (seen.length === 1 ? "Seen once" : `Seen ${count(seen.length, "time")}`);
const rowOf = (id) => $("list").querySelector(`.issue[data-name="${CSS.escape(id)}"]`);

// Applies the filters. If the chosen issue no longer passes, the one that took its place is chosen.
function drawIssues() {
  const before = Math.max(0, placeInList(state.chosen));
  const hadFocus = $("split").contains(document.activeElement) && document.activeElement;
  loadComparison();
  findMatches();
  drawComparison();
  if (placeInList(state.chosen) < 0 && !(isComparing() && !compared.pair)) {
    state.chosen = narrow.matches && !hadFocus ? null : ((state.matches[before] ?? state.matches.at(-1))?.issue.id ?? null);
  }
  drawTimeline();
  drawRows();
  showChosen();
  if (hadFocus && !$("split").contains(document.activeElement)) {
    const stillThere = hadFocus.isConnected && !detail.hidden && hadFocus;
    (stillThere || (state.chosen && rowOf(state.chosen)) || $("issues-heading")).focus({ preventScroll: true });
  }
}

function drawRows() {
  const total = state.summary.issues.length;
  const matching = state.matches.length;
  const games = new Set(state.summary.issues.map((issue) => issue.game));
  rowsShown = Math.max(rowsShown, Math.ceil((placeInList(state.chosen) + 1) / ROWS_AT_ONCE) * ROWS_AT_ONCE);
  if ($("list").contains(detail)) $("split").append(detail);
  fill($("list"), state.matches.slice(0, rowsShown).map((match) => issueRow(match, games.size > 1)));
  drawSelection();
  const tally = total ? `${matching.toLocaleString("en")} of ${total.toLocaleString("en")} shown` : "";
  if ($("matches").textContent !== tally) fill($("matches"), tally);
  $("more").hidden = matching <= rowsShown;
  fill($("more"), `Show more (${(matching - rowsShown).toLocaleString("en")} left)`);
  $("none").hidden = matching > 0;
  $("none").lastElementChild.hidden = !total;
  fill($("none").firstElementChild, total ? "No issue passes these filters." : "There are no issues in this report.");
}

function thumbnailOf(src) {
  const blank = () => el("span", { class: "thumb", "aria-hidden": "true" }, "No picture");
  return src ? el("img", { class: "thumb", loading: "lazy", src, alt: "", onerror: ({ target }) => target.replaceWith(blank()) }) : blank();
}

function issueRow({ issue, seen }, namesGame) {
  const picture = thumbnailOf(issue.thumbnail);
  const when = ratesOf(issue) || `${seenTimes(seen)} · ${seen.length > 1 ? "last " : ""}${dayMinute(seen.at(-1)[0])}`;
  const about = [namesGame && (issue.game ?? "No game named"), when].filter(present).join(" · ");
  const words = [el("strong", {}, issue.title), el("span", { class: "row" }, badges(issue)), el("span", { class: "quiet" }, about)];
  const onclick = () => choose(narrow.matches && state.chosen === issue.id ? null : issue.id, { reveal: true });
  const attributes = { type: "button", class: "issue", "data-name": issue.id, onclick };
  return el("li", {}, served && tickBox(issue), el("button", attributes, picture, el("span", { class: "words" }, words)));
}

function badges(issue) {
  const silenced = issue.status === "dismissed" && issue.silenced > 0 && badge(`${issue.silenced.toLocaleString("en")} silenced`, "doubtful");
  const status = badge(statusWord(issue), `status ${issue.status === "new" ? "undecided" : issue.status}`);
  return [buildBadge(issue), badge(issue.severity, issue.severity), status, silenced, issue.filed && badge("filed", "filed")].filter(present);
}

// `time` picks the incident. An issue that the filters hide is brought back.
function choose(id, { time, reveal, focus } = {}) {
  const isStep = id !== state.chosen;
  state.chosen = id;
  if (isStep) writeAddress(true);
  if (id && placeInList(id) < 0) {
    clearFilters();
    drawIssues();
  } else if (id && !rowOf(id)) {
    drawRows();
  }
  showChosen(time);
  if (!state.chosen) return;
  if (focus) rowOf(state.chosen).focus({ preventScroll: true });
  if (reveal) bringIntoView(rowOf(state.chosen));
}

function bringIntoView(chosenRow) {
  if (narrow.matches) return chosenRow.scrollIntoView({ block: "start" });
  const { top } = detail.getBoundingClientRect();
  if (top < 0 || top + DETAIL_ROOM_PX > innerHeight) $("issues").scrollIntoView({ block: "start" });
  chosenRow.scrollIntoView({ block: "nearest" });
}

// One row is in the tab order, so Tab goes on to the issue itself; the arrows move among the rest.
function showChosen(time) {
  const rows = [...$("list").querySelectorAll(".issue")];
  const chosenRow = rows.find((one) => one.dataset.name === state.chosen);
  for (const one of rows) {
    one.setAttribute("aria-current", one === chosenRow);
    one.tabIndex = narrow.matches || one === chosenRow ? 0 : -1;
    one.parentElement.querySelector(".tick-box input")?.setAttribute("tabindex", one.tabIndex);
    one.ariaExpanded = narrow.matches ? String(one === chosenRow) : null;
  }
  const home = narrow.matches && chosenRow ? chosenRow.parentElement : $("split");
  if (detail.parentElement !== home) home.append(detail);
  markChosenLane();
  writeAddress();
  drawIssue(time);
}

function stepIssue(by) {
  const next = state.matches[placeInList(state.chosen) + by];
  if (next) choose(next.issue.id, { reveal: true, focus: true });
}

function showMoreRows() {
  const first = state.matches[rowsShown].issue.id;
  rowsShown += ROWS_AT_ONCE;
  drawRows();
  showChosen();
  rowOf(first).focus();
}
