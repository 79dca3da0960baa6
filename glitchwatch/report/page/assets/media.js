// What is shown of an incident: its clip, and its heat map against the last clean frame.

function mediaOf(incident) {
  player = null;
  const hasPictures = !incident.comparison && (incident.marked || incident.before);
  const figures = [incident.clip && clipOf(incident), hasPictures && picturesOf(incident), crashOf(incident)];
  const absent = incident.absent && el("p", { class: "absent" }, incident.absent);
  return [incident.comparison && comparisonOf(incident), figures.some(Boolean) && el("div", { class: "media" }, figures), absent, reproductionOf(incident)].filter(present);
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
