// An incident's clip. Its controls are below it, since the browser's own would cover the picture.

const LEAD_IN_S = 1.5;
const INSIDE_FRAME_S = 0.002; // a seek to a frame's very start may show the one before
const USUAL_FRAME_S = 1 / 30; // where a clip's own times cannot be read
const SLOW = 0.25;
let player = null;

function clipOf({ clip, crash, comparison, severity }) {
  const what = crash ? "crash" : comparison ? "change" : "glitch";
  const video = el("video", { src: clip.url, playsinline: true, preload: "auto", "aria-label": `Clip of the ${what}` });
  const seek = (time_s) => (video.currentTime = Math.max(0, time_s));
  const reveal = () => video.scrollIntoView({ block: "nearest" }); // a comparison may push it off the screen
  const pauseAt = (time_s) => (reveal(), video.pause(), seek(time_s));
  const play = () => video.play().catch(() => {}); // a broken file is told below
  let frames = Array.isArray(clip.frames) && Promise.resolve(clip.frames);
  player = {
    replay: () => (reveal(), seek(clip.start_s - LEAD_IN_S * (crash ? 2 : 1)), play()),
    toggle: () => (video.paused ? play() : video.pause()),
    worst: () => pauseAt(clip.worst_s + INSIDE_FRAME_S),
    step: (by) => (frames ||= ask(clip.frames).catch(() => [])).then((times) => pauseAt(timeOfStep(times, video.currentTime, by))),
    slow: () => (video.playbackRate = video.playbackRate === 1 ? SLOW : 1),
  };
  video.muted = true;
  video.onclick = () => document.fullscreenElement || player.toggle();
  video.onfullscreenchange = () => (video.controls = document.fullscreenElement === video);
  // If Chromium has just drawn the first frame, it may not draw the one that was sought.
  video.style.visibility = "hidden";
  video.onseeked = video.onloadeddata = () => video.seeking || (video.style.visibility = ""); // some servers allow no seek
  seek(clip.worst_s + INSIDE_FRAME_S);
  const enlarge = video.requestFullscreen && button("Full screen", () => video.requestFullscreen(), { class: "link" });
  const save = el("a", { href: clip.url, download: clip.name }, "Save it");
  const caption = el("figcaption", {}, `The ${what} is ${clip.start_s.toFixed(1)} s into the clip. `, save, enlarge && " · ", enlarge);
  const figure = el("figure", { class: severity }, video, scrubberOf(video, clip), clipButtons(video, crash, what), caption);
  video.onerror = () => {
    const text = "This clip cannot be played. Its file is gone or damaged, or this browser lacks H.264. ";
    fill(figure, el("p", { class: "absent", role: "alert" }, text, el("a", { href: clip.url }, "Open the file")));
  };
  return figure;
}

function timeOfStep(times, now_s, by) {
  if (!times.length) return now_s + by * USUAL_FRAME_S;
  const shown = Math.max(0, times.findLastIndex((time_s) => time_s <= now_s + INSIDE_FRAME_S / 4));
  const next = Math.min(times.length - 1, Math.max(0, shown + by));
  return times[next] + Math.min(INSIDE_FRAME_S, ((times[next + 1] ?? Infinity) - times[next]) / 2);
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

// Also shows where in the clip the glitch lies.
function scrubberOf(video, { start_s, end_s, duration_s }) {
  const share = (time_s) => Math.min(1, time_s / (duration_s || 1));
  const head = el("span", { class: "head" });
  const input = el("input", { type: "range", max: duration_s, step: 0.01, "aria-label": "Time in the clip, in seconds" });
  const clock = el("span", { class: "quiet clock" });
  const toggle = button("Play", player.toggle, { class: "link" });
  input.oninput = () => (video.currentTime = input.valueAsNumber);
  video.onplay = video.onpause = () => fill(toggle, video.paused ? "Play" : "Pause");
  video.ontimeupdate = () => {
    head.style.left = percent(share(video.currentTime));
    input.value = video.currentTime;
    fill(clock, `${video.currentTime.toFixed(2)} s`);
  };
  const glitch = el("span", { class: "glitch", style: spanning(share(start_s), share(end_s) - share(start_s)) });
  return el("div", { class: "scrubber" }, toggle, el("div", { class: "strip" }, glitch, head, input), clock);
}
