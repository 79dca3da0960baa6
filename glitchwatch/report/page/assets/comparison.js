// A regression's pictures: the baseline beside the new one, a wipe between them, and the heat map.

const COMPARED = {
  baseline: { heading: "Baseline", alt: "The baseline", subject: "The baseline's picture" },
  frame: { heading: "New", alt: "The new picture", subject: "The untouched new picture" },
  marked: { heading: "Heat map", alt: "The new picture, with the change under a heat map and in a box", subject: "The heat map" },
};
const UNREADABLE = "cannot be shown. Its file is gone or damaged.";

function comparisonOf({ comparison, frame, marked, box }) {
  const urls = { baseline: comparison.baseline, frame, marked };
  const absent = { ...comparison.absent };
  const section = el("section", { class: "comparison", "aria-label": "Comparison with the baseline" });
  const draw = () => fill(section, comparedFigures(urls, absent, box, comparison.size));
  const dropPicture = ({ target }) => {
    const name = Object.keys(urls).find((key) => urls[key] === target.getAttribute("src"));
    if (!name) return;
    [urls[name], absent[name]] = [null, UNREADABLE];
    draw();
  };
  section.addEventListener("error", dropPicture, { capture: true }); // an image's error does not bubble
  draw();
  return section;
}

// Without the untouched frame, the heat map stands in for it.
function comparedFigures(urls, absent, box, [width, height]) {
  const style = { aspectRatio: `${width} / ${height}` };
  const newer = urls.frame ? "frame" : "marked";
  const picture = (name) => urls[name] && comparedPicture(COMPARED[name], urls[name], style, width);
  const wipe = urls.baseline && urls[newer] && baselineWipe(urls.baseline, urls[newer], COMPARED[newer], box, style);
  const reasons = Object.entries(absent).map(([name, reason]) => `${COMPARED[name].subject} ${reason}`);
  const missing = reasons.length > 0 && el("p", { class: "absent" }, reasons.join(" "));
  return [picture("baseline"), picture(newer), wipe, urls.frame && picture("marked"), missing];
}

function comparedPicture({ heading, alt }, src, style, frameWidth) {
  const note = el("span");
  const onload = ({ target }) => target.naturalWidth < frameWidth && fill(note, `Kept at ${target.naturalWidth}x${target.naturalHeight}, so it is less sharp`);
  const fullSize = el("a", { href: src, target: "_blank", "aria-label": `${heading} at full size` }, "Full size");
  const caption = el("figcaption", {}, el("strong", {}, heading), note, fullSize);
  return el("figure", {}, caption, el("img", { class: "still", src, alt, style, onload }));
}

// It starts through the middle of the change, with the baseline on the left as in the pair above.
function baselineWipe(baseline, src, { heading, alt }, [left, , right], style) {
  const wipe = el("div", { class: "wipe", style }, el("img", { src, alt }));
  const first = Math.round(Math.min(85, Math.max(15, 50 * (left + right))));
  addSlider(wipe, { src: baseline, alt: COMPARED.baseline.alt, names: [COMPARED.baseline.heading, heading], first });
  const caption = el("figcaption", {}, el("strong", {}, "Wipe"), el("span", {}, "Drag it, or use the arrow keys"));
  return el("figure", {}, caption, wipe);
}
