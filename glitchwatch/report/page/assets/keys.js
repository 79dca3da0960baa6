// The keyboard. Each key has a button too.

const KEYS = [
  { keys: ["j", "k"], text: "Next and previous issue", act: (second) => stepIssue(second ? -1 : 1), repeats: true },
  { keys: ["l", "h"], text: "Later and earlier incident of this issue", act: (second) => stepIncident(second ? -1 : 1), repeats: true },
  { keys: ["p"], text: "Play the glitch", act: () => player?.replay() },
  { keys: ["w"], text: "Stop at the worst frame", act: () => player?.worst() },
  { keys: ["s"], text: "Slow motion", act: () => player?.slow() },
  { keys: [".", ","], text: "Forward and back one frame", act: (second) => player?.step(second ? -1 : 1), repeats: true },
  ...(served
    ? [
        ...[...DECISIONS.toSpliced(2, 0, ACCEPT), BRING_BACK].map(({ status, label, key, title }) => ({ keys: [key], text: `${label}. ${title}`, act: () => decide(status) })),
        { keys: ["u"], text: "Undo the last change made on this page", act: () => undo() },
        { keys: ["e", "n"], text: "Edit the title and severity, and add a note", act: (second) => openEditing(targets(), second ? "note" : "title") },
        { keys: ["x"], text: "Select this issue. Decisions and edits then apply to all that are selected", act: () => tick(state.chosen) },
        { keys: ["a"], text: "Select every issue that passes the filters", act: tickAll },
        { keys: ["m"], text: "Merge the selected issues", act: openMerging },
        { keys: ["t"], text: "Split incidents off this issue", act: openSplitting },
        { keys: ["f"], text: "File this issue", act: openFiling },
      ]
    : []),
  { keys: ["/"], text: "Search", act: () => $("filters").elements.words.focus() },
  { keys: ["?"], text: "Show these keys", act: () => $("keys").showModal() },
];
const ARROWS = { ArrowDown: 1, ArrowUp: -1 };

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  if (event.key === "Escape") return [$("done"), $("error")].forEach((box) => fill(box)), clearSelection();
  if (event.key in ARROWS && event.target.matches(".issue")) {
    event.preventDefault();
    return stepIssue(ARROWS[event.key]);
  }
  const key = event.key?.toLowerCase(); // Caps Lock; and autofill sends events with no key
  const entry = KEYS.find(({ keys }) => keys.includes(key));
  if (!entry || !$("keys-on").checked || event.target.matches("input[type=search]")) return;
  event.preventDefault();
  // A filter that kept the focus would take the letter for the start of one of its choices.
  if (event.target.matches("select")) ((state.chosen && rowOf(state.chosen)) || $("issues-heading")).focus({ preventScroll: true });
  // A key that is held down must not dismiss one issue after another.
  if (entry.repeats || !event.repeat) entry.act(entry.keys.indexOf(key) === 1);
}

function startKeys() {
  const spelled = (keys) => el("dt", {}, keys.flatMap((key) => [el("kbd", {}, key), " "]));
  fill($("key-list"), KEYS.flatMap(({ keys, text }) => [spelled(keys), el("dd", {}, text)]));
  $("keys-on").checked = remembered("keys") !== "false";
  $("keys-on").onchange = ({ target }) => remembered("keys", String(target.checked));
  $("show-keys").onclick = () => $("keys").showModal();
  document.addEventListener("keydown", onKey);
}
