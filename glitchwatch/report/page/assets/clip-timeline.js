// What else happened during an incident's clip, on one time line. Times are from the incident's start.

const MOST_TICKS = 10;
const MOST_LABELS = 12; // a key with more values, such as the camera, shows only the one under the cursor
const signed = (at_s, digits = 2) => `${at_s < 0 ? "−" : "+"}${Math.abs(at_s).toFixed(digits)} s`;

// Fills itself in once the time line is there, which is after the clip has been drawn.
function reproductionOf(incident) {
  const { url, timeline } = incident.reproduction;
  const files = gameFilesOf(incident.reproduction);
  const section = el("div", { class: `reproduction ${incident.severity}` }, files);
  const absent = (text) => [el("p", { class: "absent" }, text), files];
  const show = (found) => {
    if (!found || !section.isConnected) return;
    if (found.problem) return fill(section, absent(found.problem));
    const clock = clipClock(section.parentElement.querySelector("video"), incident.clip);
    fill(section, clipTimelineOf(found, clock), logViewOf(found, clock, incident.crash), files);
  };
  const loading = url ? ask(url) : Promise.resolve(timeline);
  loading.then(show, (error) => fill(section, absent(error.message)));
  return section;
}

function gameFilesOf({ files, zip, no_zip }) {
  const save = zip ? el("a", { href: zip, download: "files.zip" }, "Save them as a zip") : no_zip;
  return (files.length > 0 || zip) && el("section", {}, el("h4", {}, "The game's files"), pairs(files), el("p", {}, save));
}

// Joins the time line to the clip. With no clip, it stands at the incident's start.
function clipClock(video, clip) {
  let still_s = 0;
  const followers = [];
  const tell = () => followers.forEach((follow) => follow(video ? video.currentTime - clip.start_s : still_s));
  video?.addEventListener("timeupdate", tell);
  return {
    follow: (follow) => (followers.push(follow), tell()),
    seek(at_s) {
      still_s = at_s;
      video?.pause();
      if (video) video.currentTime = Math.max(0, clip.start_s + at_s);
      tell();
    },
  };
}

function clipTimelineOf(timeline, clock) {
  const { from_s, to_s, frames, markers, context, inputs } = timeline;
  if (to_s <= from_s) return null;
  const share = (at_s) => Math.min(1, Math.max(0, (at_s - from_s) / (to_s - from_s)));
  const over = (start_s, end_s) => ({ left: percent(share(start_s)), width: percent(share(end_s) - share(start_s)) });
  const lane = (name, content, reading, classes = "") => {
    const now = el("span", { class: "reading" });
    clock.follow((at_s) => (now.textContent = now.title = reading(at_s) ?? ""));
    return [el("span", { class: "name", title: name }, name), el("div", { class: `clip-track ${classes}` }, content), now];
  };
  const tick = ([at_s]) => el("span", { class: "clip-tick", style: { left: percent(share(at_s)) } });
  const stretches = (changes) =>
    changes.map(([at_s, value], place) => value !== null && el("span", { class: "clip-stretch", style: over(at_s, changes[place + 1]?.[0] ?? to_s) }, changes.length <= MOST_LABELS && value));
  const inputLane = ([device, presses]) => {
    const rows = stacked(presses).map((row) => el("div", {}, row.map(([at_s, until_s, , name]) => el("span", { class: "clip-stretch", style: over(at_s, until_s) }, name))));
    return lane(capital(device), rows, (at_s) => heldAt(presses, at_s), "stack");
  };
  const lanes = [
    frames.length > 0 && lane("Frame time", framePlot(timeline, share), (at_s) => latest(frames, at_s)?.toFixed(1).concat(" ms"), "plot"),
    markers.length > 0 && lane("Markers", markers.map(tick), (at_s) => latest(markers, at_s)),
    ...context.map(([key, changes]) => lane(key, stretches(changes), (at_s) => latest(changes, at_s))),
    ...[...Map.groupBy(inputs, ([, , device]) => device)].map(inputLane),
  ];
  const rows = [...lanes.filter(Boolean), lane("", axisOf(timeline, share), signed, "axis")];
  const grid = el("div", { class: "clip-lanes" }, rows.flat(), clipCursorOf(timeline, clock, share, over));
  const about = timeline.frame_times && el("p", { class: "quiet" }, `Frame times: ${timeline.frame_times}.`);
  return el("section", {}, el("h4", {}, "During the clip"), grid, about, eventList(timeline, clock));
}

// The value of the last of these pairs that is not later than `at_s`.
const latest = (pairs, at_s) => pairs.findLast(([when_s]) => when_s <= at_s + INSIDE_FRAME_S)?.[1];

// In rows, so that what was held together does not overlap.
function stacked(presses) {
  const rows = [];
  for (const press of presses) {
    const free = rows.find((row) => row.at(-1)[1] < press[0]);
    if (free) free.push(press);
    else rows.push([press]);
  }
  return rows;
}

function heldAt(presses, now_s) {
  const held = presses.filter(([at_s, until_s]) => at_s - USUAL_FRAME_S <= now_s && now_s <= until_s + USUAL_FRAME_S);
  return held.map(([, , , name]) => name).join(" + ");
}

function framePlot({ frames, to_s }, share) {
  const top_ms = frames.reduce((most, [, length_ms]) => Math.max(most, length_ms), 1) * 1.25;
  const steps = frames.map(([at_s, length_ms]) => `H${share(at_s)}V${1 - length_ms / top_ms}`);
  const [plot, path] = ["svg", "path"].map((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag));
  path.setAttribute("d", `M0 1${steps.join("")}H${share(to_s)}V1Z`);
  plot.setAttribute("viewBox", "0 0 1 1");
  plot.setAttribute("preserveAspectRatio", "none");
  plot.append(path);
  return [plot, el("span", { class: "top" }, `${(top_ms / 1.25).toFixed(0)} ms`)];
}

function axisOf({ from_s, to_s }, share) {
  const step_s = Math.ceil((to_s - from_s) / MOST_TICKS);
  const first = Math.ceil(from_s / step_s);
  const times_s = Array.from({ length: Math.floor(to_s / step_s) - first + 1 }, (_, place) => (first + place) * step_s);
  return times_s.map((at_s) => el("span", { style: { left: percent(share(at_s)) } }, at_s ? signed(at_s, 0) : "0"));
}

// Lies over the tracks: the incident's span, the clip's position, and a slider that moves it.
function clipCursorOf({ from_s, to_s, length_s }, clock, share, over) {
  const head = el("span", { class: "head" });
  const slider = el("input", { type: "range", min: from_s, max: to_s, step: "any", "aria-label": "Time in the clip" });
  slider.oninput = () => clock.seek(slider.valueAsNumber);
  clock.follow((at_s) => {
    head.style.left = percent(share(at_s));
    slider.value = at_s;
    slider.ariaValueText = signed(at_s);
  });
  return el("div", { class: "clip-cursor" }, el("span", { class: "span", style: over(0, length_s) }), head, slider);
}

// The same as text, for reading and copying.
function eventList({ from_s, markers, context, inputs }, clock) {
  const changes = context.flatMap(([key, values]) => values.filter(([at_s]) => at_s > from_s).map(([at_s, value]) => [at_s, `${key}: ${value ?? "(removed)"}`]));
  const presses = inputs.map(([at_s, until_s, device, name]) => [at_s, `${capital(device)}: ${name}, ${(until_s - at_s).toFixed(2)} s`]);
  const events = [...markers, ...changes, ...presses].sort(([one_s], [other_s]) => one_s - other_s);
  const list = () => el("div", { class: "timed-lines", tabindex: 0 }, events.map(([at_s, text]) => timedLine(at_s, text, clock)));
  return events.length > 0 && folded("events", count(events.length, "event"), list);
}
