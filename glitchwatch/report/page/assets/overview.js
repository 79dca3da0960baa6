// The title, the verdict and the table of runs.

const SIGNS = { clean: "✓", doubtful: "?" };

function drawOverview() {
  const { title, subtitle, verdict, runs, period, written, version } = state.summary;
  const dates = period && dated(DAY, MINUTE, { year: "numeric" }).formatRange(...period);
  const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  fill($("title"), title);
  fill($("subtitle"), [subtitle, dates].filter(present).join(" · "));
  $("verdict").className = `card ${verdict.tone}`;
  fill($("sign"), SIGNS[verdict.tone] ?? "!");
  fill($("headline"), verdict.headline);
  fill($("verdict-detail"), verdict.detail);
  fill($("figures"), verdict.figures.map(figure));
  fill($("doubts"), verdict.doubts.map((text) => el("li", {}, text)));
  $("runs").hidden = !runs.length;
  const headings = ["Started", "Run", "Build", "Examined", "Incidents", "Account"];
  fill($("run-table"), table("Table of runs", headings, runs.toReversed().map(runRow)));
  fill($("footer"), `Written by glitchwatch ${version} on ${dayMinute(written)}. Times are in ${zone}.`);
}

function figure({ label, value, note, doubtful }) {
  const cells = [el("dd", { class: "value" }, value), el("dd", { class: "quiet" }, note)];
  return el("div", { class: doubtful && "doubtful" }, el("dt", {}, label), cells);
}

function runRow(run) {
  const name = [run.command, " ", el("code", { class: "quiet" }, run.id)];
  const examined = el("span", { class: `badge ${run.doubtful ? "doubtful" : "status"}` }, run.examined);
  return row([dayMinute(run.start), name, run.builds, examined, run.incidents.toLocaleString("en"), run.account]);
}
