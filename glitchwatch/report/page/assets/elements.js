// Builds elements. Text only ever becomes a text node, so nobody's words can become markup.

const $ = (id) => document.getElementById(id);
const present = (value) => value !== null && value !== undefined && value !== false && value !== "";

function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (present(value)) node.setAttribute(name, value);
  }
  node.append(...children.flat().filter(present));
  return node;
}

// Replaces what is in `parent`. The focus stays on the control of the same `data-name`.
function fill(parent, ...children) {
  const name = parent.contains(document.activeElement) && document.activeElement.dataset.name;
  parent.replaceChildren(...children.flat().filter(present));
  if (name) parent.querySelector(`[data-name="${CSS.escape(name)}"]`)?.focus({ preventScroll: true });
}

// One that is `off` keeps the focus, which a disabled button would lose.
function button(label, act, { key, off, name = label, ...attributes } = {}) {
  const all = {
    type: "button",
    "data-name": name,
    "aria-keyshortcuts": key,
    "aria-disabled": off && "true",
    onclick: (event) => off || act(event),
  };
  const hint = key ? [" ", el("kbd", { "aria-hidden": "true" }, key)] : [];
  return el("button", { ...all, ...attributes }, label, hint);
}

function pairs(rows) {
  const cells = rows.flatMap(([name, value]) => [el("dt", {}, name), el("dd", {}, value)]);
  return el("dl", { class: "pairs" }, cells);
}

function table(label, headings, rows) {
  const head = el("thead", {}, el("tr", {}, headings.map((text) => el("th", { scope: "col" }, text))));
  const frame = { class: "scroll", tabindex: 0, role: "group", "aria-label": label };
  return el("div", frame, el("table", {}, head, el("tbody", {}, rows)));
}

const row = (cells, attributes) => el("tr", attributes, cells.map((cell) => el("td", {}, cell)));
const badge = (text, classes) => el("span", { class: `badge ${classes}` }, capital(text));
const percent = (share) => `${(100 * share).toFixed(2)}%`;

// A ticket's address is whatever a tracker answered, so only a web address becomes a link.
function link(text, url) {
  if (!/^https?:\/\//i.test(url ?? "")) return el("span", {}, text);
  return el("a", { href: url, target: "_blank", rel: "noopener noreferrer" }, text);
}

const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const DAY = { day: "numeric", month: "short" };
const MINUTE = { hour: "2-digit", minute: "2-digit", hourCycle: "h23" };
const SECOND = { ...MINUTE, second: "2-digit" };
const dated = (...parts) => new Intl.DateTimeFormat(undefined, Object.assign({}, ...parts));
const minute = dated(MINUTE).format;
const second = dated(SECOND).format;
const dayMinute = dated(DAY, MINUTE).format;
const daySecond = dated(DAY, SECOND).format;

// Storage may be forbidden, and then a choice lasts only as long as the page.
function remembered(name, value) {
  try {
    if (value !== undefined) localStorage.setItem(`glitchwatch-${name}`, value);
    return localStorage.getItem(`glitchwatch-${name}`);
  } catch {
    return value;
  }
}
