// Wires the page's fixed controls, and draws it for the first time.

const systemIsDark = matchMedia("(prefers-color-scheme: dark)");

function showTheme(theme) {
  if (theme) document.documentElement.dataset.theme = theme;
  const isDark = theme ? theme === "dark" : systemIsDark.matches;
  fill($("theme"), isDark ? "Light theme" : "Dark theme");
  $("theme").onclick = () => showTheme(remembered("theme", isDark ? "light" : "dark"));
}

function openAddress() {
  const asked = readAddress();
  state.chosen = issueOf(asked) ? asked : null;
  drawFilters();
  drawIssues();
  if (!issueOf(asked) || state.chosen === asked) return;
  state.chosen = asked; // the filters hide it, and showing it is no step for Back
  choose(asked);
}

function startFilters() {
  $("filters").oninput = ({ target }) => {
    filters[target.name] = target.value;
    if (target.name === "build" && !target.value) filters.since = "";
    if (filters.since && !filters.build) filters.build = state.summary.builds.findLast((name) => name && name !== filters.since);
    if (["status", "since"].includes(target.name)) open.incident = null; // these have their own incident to show
    if (target.name !== "words") drawFilters();
    rowsShown = ROWS_AT_ONCE;
    if (!narrow.matches || target.name === "order") state.chosen = null;
    drawIssues();
  };
  $("silenced").onclick = () => {
    Object.assign(filters, FIRST_CHOICES, filters.status === "silenced" ? {} : { status: "silenced" });
    open.incident = null;
    drawFilters();
    drawIssues();
  };
  $("unfold").onclick = () => ($("unfold").ariaExpanded = String($("filters").classList.toggle("unfolded")));
  $("filters").onsubmit = (event) => event.preventDefault();
  $("filters").elements.words.onkeydown = (event) => {
    if (event.key !== "Enter" || !state.matches.length) return;
    event.preventDefault();
    choose(state.matches[0].issue.id, { focus: true, reveal: true });
  };
  $("none").lastElementChild.onclick = () => {
    clearFilters();
    drawIssues();
    $("issues-heading").focus();
  };
}

$("plain").remove();
$("page").hidden = false;
showTheme(remembered("theme"));
drawOverview();
openAddress();
startFilters();
startKeys();
$("more").onclick = showMoreRows;
document.querySelector(".skip").onclick = (event) => {
  event.preventDefault(); // the address holds the filters
  $("issues-heading").focus();
};
systemIsDark.onchange = () => showTheme(remembered("theme"));
narrow.onchange = drawIssues;
addEventListener("resize", drawTimeline);
addEventListener("hashchange", openAddress);
if (served) {
  $("all").onclick = tickAll;
  startFiling();
  startLive();
}
