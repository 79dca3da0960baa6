// Decisions, and the undoing of any change that was made on this page.

const DECISIONS = [
  { status: "confirmed", label: "Confirm", key: "c", title: "It is a bug. Its clips are kept." },
  { status: "dismissed", label: "Dismiss", key: "d", title: "It is intended. Later runs keep quiet about its like." },
  { status: "resolved", label: "Resolve", key: "r", title: "It is fixed. If a later build has it, it is regressed." },
];
const ACCEPT = { ...DECISIONS[1], label: "Accept", title: "This change from the baseline is intended. Later runs keep quiet about it." };
const BRING_BACK = { status: "new", label: "Bring back", key: "b", title: "It is undecided again, and silences nothing." };
const made = []; // {changes, text} for each thing done on this page, the latest last

const named = (issues) => (issues.length === 1 ? issues[0].title : count(issues.length, "issue"));
// The second click of a double click would land on the next issue, or the next undo.
const once = (act) => (click) => click.detail > 1 || act();

function decisionButtons(issues) {
  const isDismissed = issues.every((issue) => issue.status === "dismissed");
  const dismissal = isDismissed ? BRING_BACK : issues.every(isRegression) ? ACCEPT : DECISIONS[1];
  return DECISIONS.with(1, dismissal).map(({ status, label, key, title }) =>
    button(label, once(() => decide(status, issues)), { key, title, name: key, off: issues.every((issue) => issue.status === status) }),
  );
}

function actionButtons(issue) {
  const own = made.findLast(({ changes }) => changes.length === 1 && changes[0][0] === issue.id);
  return el(
    "div",
    { class: "row actions", role: "group", "aria-label": "Decide" },
    decisionButtons([issue]),
    button("Undo", once(() => undo(own)), { off: !own, title: "Take back your last change to this issue. Its history has the others." }),
    button("Edit…", () => openEditing([issue]), { key: "e", title: "Rename it, set its severity or add a note." }),
    issue.seen.length > 1 && button("Split…", openSplitting, { key: "t", title: "Some of its incidents are another bug." }),
    button("File…", openFiling, { key: "f", class: "primary" }),
  );
}

// The page moves on at once, and goes back if the decision cannot be saved.
function decide(status, wanted = targets()) {
  const issues = wanted.filter((issue) => issue.status !== status);
  if (!issues.length) return;
  const decision = { ids: issues.map((issue) => issue.id), status };
  const word = status === "new" ? "brought back" : issues.every(isRegression) ? statusWord(issues[0], status) : status;
  const [chosen, ticked] = [state.chosen, [...selected]];
  unsaved.push(decision);
  selected.clear();
  showSaved();
  inTurn(async () => {
    const failure = await change("decide", { issues: decision.ids, status }, `${capital(word)}: ${named(issues)}`).then(() => null, (error) => error);
    unsaved.splice(unsaved.indexOf(decision), 1);
    if (failure) for (const id of ticked) selected.add(id);
    showSaved();
    if (!failure) return;
    complain(`Not ${word}: ${named(issues)}. ${failure.message}`);
    if (issueOf(chosen)) choose(chosen, { focus: true, reveal: true });
  });
}

// Call it in turn, and then `showSaved`.
async function change(path, body, text) {
  const answer = await ask(path, body);
  const step = answer.changes.length > 0 && { changes: answer.changes, text };
  saved = answer.summary;
  if (step) made.push(step);
  tell([text, step && button("Undo", once(() => undo(step)), { key: "u" })]);
  return answer;
}

// With no step, the last one made on this page. Nobody else's is ever taken back unasked.
function undo(wanted) {
  inTurn(async () => {
    const step = wanted ?? made.at(-1);
    if (!step) return tell(["Nothing that was done on this page is left to undo. An issue's history has earlier changes."]);
    const isSame = ([id, number]) => step.changes.some((one) => one[0] === id && one[1] === number);
    try {
      const answer = await ask("undo", { changes: step.changes });
      saved = answer.summary;
      for (const one of made) one.changes = one === step ? one.changes : one.changes.filter((each) => !isSame(each));
      forget(step);
      showSaved();
      if (issueOf(answer.issue)) choose(answer.issue, { focus: !detail.contains(document.activeElement) });
      tell([`Undone. ${step.text}`]);
    } catch (error) {
      if (error.isRefusal) forget(step); // or it would stand in the way of the steps before it
      complain(`Not undone. ${error.message}`);
    }
  });
}

function forget(step) {
  made.splice(0, made.length, ...made.filter((one) => one !== step && one.changes.length));
}
