// When each issue was seen. Time in which nothing ran is cut out, so a week of nights fits.

const MOST_LANES = 6;
const SLOTS = 180; // marks closer than this share of the width are drawn as one
const TICK_STEPS_S = [1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14400, 43200, 86400];
const TICK_ROOM_PX = 110;

function stretchesOf(runs) {
  const stretches = [];
  for (const { start, end } of runs) {
    const last = stretches.at(-1);
    if (last && start <= last.end) last.end = Math.max(last.end, end);
    else stretches.push({ start, end: Math.max(end, start + 1000) });
  }
  const total = stretches.reduce((sum, { start, end }) => sum + end - start, 0);
  const gap = Math.min(0.012, 0.2 / stretches.length);
  const least = stretches.length > 1 ? 2 * gap : 0; // so that a short run can be seen
  const shared = 1 - gap * (stretches.length - 1) - least * stretches.length;
  let left = 0;
  for (const stretch of stretches) {
    stretch.left = left;
    stretch.width = least + (shared * (stretch.end - stretch.start)) / total;
    left += stretch.width + gap;
  }
  return stretches;
}

function placeOf(stretches, time) {
  const { start, end, left, width } = stretches.findLast((one) => one.start <= time) ?? stretches[0];
  return left + width * Math.min(1, Math.max(0, (time - start) / (end - start)));
}

const spanning = (left, width) => ({ left: percent(left), width: percent(width) });

function drawTimeline() {
  const { runs } = state.summary;
  $("when").hidden = !runs.length;
  if (!runs.length) return;
  const stretches = stretchesOf(runs);
  const own = state.matches.length > MOST_LANES ? MOST_LANES - 1 : MOST_LANES;
  const rest = state.matches.slice(own);
  fill(
    $("timeline"),
    lane(el("span", {}, "Examined"), runs.map((run) => runBar(stretches, run))),
    state.matches.slice(0, own).map((match) => issueLane(stretches, match)),
    rest.length > 0 && lane(el("span", {}, `${count(rest.length, "other issue")}`), marks(stretches, rest)),
    lane(el("span"), ticks(stretches)),
  );
  markChosenLane();
}

// A screen reader gets the same facts from the tables of runs and of incidents.
function lane(label, parts, attributes = {}) {
  const track = el("div", { class: "track", "aria-hidden": "true" }, parts);
  return el("div", { class: "lane", ...attributes }, label, track);
}

function issueLane(stretches, match) {
  const { id, title } = match.issue;
  const label = button(title, () => choose(id, { reveal: true }), { name: id, title });
  return lane(label, marks(stretches, [match]), { "data-issue": id });
}

function markChosenLane() {
  for (const one of $("timeline").children) one.classList.toggle("chosen", one.dataset.issue === state.chosen);
}

function runBar(stretches, run) {
  const left = placeOf(stretches, run.start);
  const width = placeOf(stretches, run.end) - left;
  const title = `${run.command}, ${dayMinute(run.start)}: ${run.examined}. ${run.account}`;
  const classes = run.doubtful ? "ran doubtful" : "ran";
  return el("span", { class: classes, title, style: spanning(left, width) }, width > 0.12 && run.examined);
}

function marks(stretches, matches) {
  const slots = new Map();
  for (const { issue, seen } of matches) {
    for (const [time] of seen) {
      const place = placeOf(stretches, time);
      const slot = Math.round(place * SLOTS);
      if (!slots.has(slot)) slots.set(slot, { issue, time, place, times: 0 });
      slots.get(slot).times += 1;
    }
  }
  const ground = stretches.map(({ left, width }) => el("span", { class: "stretch", style: spanning(left, width) }));
  return [...ground, ...[...slots.values()].map(mark)];
}

function mark({ issue, time, place, times }) {
  return el("span", {
    class: `mark ${issue.severity}`,
    onpointerenter: ({ target }) => (target.title = `${daySecond(time)}: ${issue.title}${times > 1 ? `, and ${times - 1} more` : ""}`),
    style: { left: percent(place) },
    onclick: () => choose(issue.id, { time, reveal: true }),
  });
}

// Each stretch starts with its date, and round times follow where there is room.
function ticks(stretches) {
  const room = TICK_ROOM_PX / Math.max(300, $("timeline").clientWidth * (narrow.matches ? 1 : 0.72));
  const found = [];
  const add = (time, text) => {
    const place = placeOf(stretches, time);
    if (place <= 1 - (text.length > 8 ? room : room / 2) && place - (found.at(-1)?.place ?? -1) >= room) found.push({ place, text });
  };
  for (const { start, end, left, width } of stretches) {
    add(start, dayMinute(start));
    const step = 1000 * (TICK_STEPS_S.find((s) => (s * 1000 * width) / (end - start) >= room) ?? Infinity);
    const zone = new Date(start).getTimezoneOffset() * 60000;
    const spell = step < 60000 ? second : step < 43200000 ? minute : dayMinute;
    for (let time = Math.ceil((start - zone) / step) * step + zone; time < end; time += step) {
      if (placeOf(stretches, time) <= left + width - room / 2) add(time, spell(time));
    }
  }
  return found.map(({ place, text }) => el("span", { class: "tick", style: { left: percent(place) } }, text));
}
