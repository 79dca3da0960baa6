// The messages at the foot of the window.

const TOLD_MS = 20000;
const closer = (box) => button("×", () => fill(box), { "aria-label": "Close this message" });

function tell([text, ...more]) {
  const box = $("done");
  fill(box, el("span", {}, text), more, closer(box));
  clearTimeout(box.timer);
  if (!box.querySelector("a")) box.timer = setTimeout(() => box.matches(":hover, :focus-within") || fill(box), TOLD_MS);
}

// It stays until it is closed, so that later successes do not hide it.
function complain(text) {
  fill($("done"));
  fill($("error"), el("span", {}, text), closer($("error")));
}
