// An incident's clip, and its heat map against the last clean frame.

const LEAD_IN_S = 1.5;
const INSIDE_FRAME_S = 0.002; // a seek to a frame's very start may show the one before
const FRAME_S = 1 / 30;
const SLOW = 0.25;
let player = null;

function mediaOf(incident) {
  player = null;
  const hasPictures = !incident.comparison && (incident.marked || incident.before);
  const figures = [incident.clip && clipOf(incident), hasPictures && picturesOf(incident), crashOf(incident)];
  const absent = incident.absent && el("p", { class: "absent" }, incident.absent);
  return [incident.comparison && comparisonOf(incident), figures.some(Boolean) && el("div", { class: "media" }, figures), absent, reproductionOf(incident)].filter(present);
}

function clipOf({ clip, crash, comparison, severity }) {
  const what = crash ? "crash" : comparison ? "change" : "glitch";
  const video = el("video", { src: clip.url, controls: true, playsinline: true, preload: "auto", "aria-label": `Clip of the ${what}` });
  const seek = (time_s) => (video.currentTime = Math.max(0, time_s));
  const reveal = () => video.scrollIntoView({ block: "nearest" }); // a comparison may push it off the screen
  const pauseAt = (time_s) => (reveal(), video.pause(), seek(time_s));
  player = {
    // A refusal to play is the browser's own business, and a broken file is told below.
    replay: () => (reveal(), seek(clip.start_s - LEAD_IN_S * (crash ? 2 : 1)), video.play().catch(() => {})),
    worst: () => pauseAt(clip.worst_s + INSIDE_FRAME_S),
    step: (frames) => pauseAt(video.currentTime + frames * FRAME_S),
    slow: () => (video.playbackRate = video.playbackRate === 1 ? SLOW : 1),
  };
  video.muted = true;
  player.worst();
  const caption = el("figcaption", {}, `The ${what} is ${clip.start_s.toFixed(1)} s into the clip. `, el("a", { href: clip.url, download: clip.name }, "Save it"));
  const figure = el("figure", { class: severity }, video, stripOf(video, clip), clipButtons(video, crash, what), caption);
  video.onerror = () => {
    const text = "This clip cannot be played. Its file is gone or damaged, or this browser lacks H.264. ";
    fill(figure, el("p", { class: "absent", role: "alert" }, text, el("a", { href: clip.url }, "Open the file")));
  };
  return figure;
}

function clipButtons(video, crash, what) {
  const slow = button("Slow", player.slow, { key: "s", "aria-pressed": "false" });
  video.onratechange = () => (slow.ariaPressed = String(video.playbackRate < 1));
  return el(
    "div",
    { class: "row" },
    button(crash ? "Play the end" : `Play the ${what}`, player.replay, { key: "p", class: "primary" }),
    button(crash ? "Last frame" : "Worst frame", player.worst, { key: "w" }),
    slow,
    button("‹", () => player.step(-1), { "aria-label": "Back one frame", title: "Back one frame" }),
    button("›", () => player.step(1), { "aria-label": "Forward one frame", title: "Forward one frame" }),
  );
}

// Shows where in the clip the glitch lies, which the browser's own bar cannot.
function stripOf(video, { start_s, end_s, duration_s }) {
  const share = (time_s) => Math.min(1, time_s / (duration_s || 1));
  const head = el("span", { class: "head" });
  video.ontimeupdate = () => (head.style.left = percent(share(video.currentTime)));
  const glitch = el("span", { class: "glitch", style: spanning(share(start_s), share(end_s) - share(start_s)) });
  return el("div", { class: "strip", "aria-hidden": "true" }, glitch, head);
}

function picturesOf({ marked, before, frame, box, crash }) {
  if (crash && player) return null; // its picture is only the clip's last frame
  const alt = crash ? "The last frame" : marked ? "The worst frame, with the glitch under a heat map and in a box" : "The last clean frame";
  const worst = el("img", { src: marked ?? before, alt });
  const wipe = el("div", { class: "wipe" }, worst);
  const files = [[crash ? "marked" : "heat map", marked], ["untouched", frame], ["last clean", before]].filter(([, url]) => url);
  const links = files.flatMap(([text, href], place) => [place ? ", " : "", el("a", { href, target: "_blank" }, text)]);
  const caption = el("figcaption", {}, marked && !before && !crash && "No clean frame came before it. ", "Full size: ", links);
  if (!marked || !before) return el("figure", {}, wipe, caption);
  const slide = addSlider(wipe, { src: before, alt: "The last clean frame", names: ["Last clean frame", "Heat map"], ...besideGlitch(box) });
  const views = [button("Last clean frame", () => slide(100)), button("Both", () => slide()), button("Heat map", () => slide(0))];
  return el("figure", {}, wipe, el("div", { class: "strip-room" }), el("div", { class: "row" }, views), caption);
}

// The clean frame covers the side away from the glitch, and dragging draws it across.
function besideGlitch([left, , right]) {
  const fromRight = 1 - right > left;
  return { fromRight, first: Math.round(100 * Math.min(0.5, Math.max(0.25, fromRight ? 1 - right : left))) };
}

// Lays the picture `src` over the `first` percent of `wipe`. `names` are its own and the other side's.
function addSlider(wipe, { src, alt, names, first, fromRight = false }) {
  const input = el("input", { type: "range", "aria-label": `Share of the picture that shows ${alt.toLowerCase()}`, dir: fromRight && "rtl" });
  const cleanTag = el("span", { class: `tag ${fromRight ? "right" : "left"}` }, names[0]);
  const otherTag = el("span", { class: `tag ${fromRight ? "left" : "right"}` }, names[1]);
  const slide = (share = first) => {
    input.value = share;
    wipe.style.setProperty("--at", `${fromRight ? 100 - share : share}%`);
    cleanTag.hidden = share < 15;
    otherTag.hidden = share > 85;
  };
  input.oninput = () => slide(input.valueAsNumber);
  wipe.classList.toggle("from-right", fromRight);
  wipe.append(el("img", { class: "clean-side", src, alt }), cleanTag, otherTag, el("span", { class: "handle" }), input);
  slide();
  return slide;
}
