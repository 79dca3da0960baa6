// The game's log around an incident. A line's time takes the clip there.

function logViewOf({ log, log_left_out }, clock, crash) {
  if (!log.length) return null;
  const hasSeveral = new Set(log.map(([, source]) => source)).size > 1;
  const lines = log.map(([at_s, source, text]) => timedLine(at_s, hasSeveral && source ? `[${source}] ${text}` : text, clock));
  const before = log.filter(([at_s]) => at_s <= 0).length;
  const start = el("div", { class: "start" }, "The incident starts");
  const frame = { class: "timed-lines", tabindex: 0, role: "group", "aria-label": "The game's log around the incident" };
  const view = el("div", frame, lines.toSpliced(before, 0, start));
  clock.follow((now_s) => lines.forEach((line, place) => line.classList.toggle("later", log[place][0] > now_s + INSIDE_FRAME_S)));
  const content = () => {
    requestAnimationFrame(() => (view.scrollTop = start.offsetTop - view.clientHeight / 2));
    return el("div", {}, view, log_left_out > 0 && el("p", { class: "quiet" }, `${count(log_left_out, "line")} left out.`));
  };
  // A crash shows the end of its log already.
  return crash?.log ? folded("log", "The log, with times", content) : el("section", {}, el("h4", {}, "The game's log"), content());
}

// The slider is the keyboard's way through the clip, so these are no stops for the Tab key.
function timedLine(at_s, text, clock) {
  const when = el("button", { type: "button", class: "link", tabindex: -1, onclick: () => clock.seek(at_s) }, signed(at_s));
  return el("div", { class: "line" }, when, el("span", {}, text));
}
