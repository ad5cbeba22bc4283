// The keyboard, the mouse and the filters.

import { byId, draw, drawAbout, highlight, warn } from "./render.js";
import { actions, general, now } from "./session.js";
import { typeOn } from "./types.js";

const KEYS = {
  Enter: "finish", Space: "nextEntity", a: "accept", x: "reject", Delete: "reject", Backspace: "reject",
  ArrowLeft: "left", ArrowRight: "right", ArrowDown: "skip", ArrowUp: "back", j: "skip", k: "back",
  PageDown: "pageOn", PageUp: "pageBack", t: "askType", u: "undo", "/": "search", "?": "help",
  "Shift+ArrowLeft": "endLeft", "Shift+ArrowRight": "endRight", "Shift+u": "redo",
  "Alt+Shift+ArrowLeft": "startLeft", "Alt+Shift+ArrowRight": "startRight",
  "Ctrl+Shift+ArrowLeft": "startLeft", "Ctrl+Shift+ArrowRight": "startRight",
  "Shift+ArrowUp": "joinBefore", "Shift+ArrowDown": "joinAfter",
  "Ctrl+z": "undo", "Ctrl+Shift+z": "redo", "Ctrl+y": "redo",
};
// After one of these something else is selected, which a held key or a double click must not decide.
const NOT_REPEATED = ["finish", "accept", "reject", "joinBefore", "joinAfter"];
const DOUBLE_TAP = 400;
const SLIP_PIXELS = 16;
const TYPING_PAUSE = 200;

const card = byId("card");
const filters = byId("narrowing");
const typeDialog = byId("new-type");

const atOnce = {
  help: () => byId("help").showModal(),
  search: () => filters.elements.words.select(),
  askType() {
    typeDialog.querySelector("form").reset();
    typeDialog.showModal();
  },
};

let queue = Promise.resolve();
let waiting = 0;
let faults = 0;

/** Runs actions in turn, however fast they are typed. One that fails cancels those behind it. */
function run(name, argument) {
  if (name in atOnce) return atOnce[name]();
  const faultsBefore = faults;
  document.body.ariaBusy = Boolean(++waiting);
  queue = queue.then(async () => {
    try {
      if (faults > faultsBefore) return;
      if (name in general) await general[name](argument);
      else if (now.view?.sentence) await actions[name](argument);
      if (name === "start") drawAbout(now.about);
      if (name !== "refresh") warn("");
    } catch (error) {
      // Nobody asked for a refresh, so it must not cancel an edit or hide that one was not saved.
      if (name !== "refresh") faults += 1;
      else if (!byId("alert").hidden) return;
      warn(error.message[0].toUpperCase() + error.message.slice(1));
    } finally {
      if (now.view) draw(now);
      document.body.ariaBusy = Boolean(--waiting);
    }
  });
}

/** Names a key as KEYS does. On a keyboard without Latin letters, their places serve. */
function nameOf({ key, code, ctrlKey, metaKey, altKey, shiftKey }) {
  if (key === "?" || key === "/") return key;
  const letter = /^[a-z]$/i.test(key) ? key : /^Key(.)$/.exec(code)?.[1];
  const held = [(ctrlKey || metaKey) && "Ctrl", altKey && "Alt", shiftKey && "Shift"];
  return [...held.filter(Boolean), letter?.toLowerCase() ?? (key === " " ? "Space" : key)].join("+");
}

document.addEventListener("keydown", (event) => {
  const { target, key } = event;
  if (target.closest("dialog") || event.isComposing) return;
  if (target.matches("input, select")) {
    if (key === "Escape" || (key === "Enter" && target.matches("input"))) {
      event.preventDefault();
      narrow();
      card.focus();
    }
    return;
  }
  const isOpenRow = target.ariaCurrent === "true" && key === "Enter";
  if (target.matches("button") && ["Enter", " "].includes(key) && !isOpenRow) {
    if (event.repeat && NOT_REPEATED.includes(target.dataset.do)) event.preventDefault();
    return;
  }
  let action = isOpenRow ? undefined : KEYS[nameOf(event)];
  // Some layouts need Shift for digits, so their places serve too.
  const digit = /^\d$/.exec(key)?.[0] ?? /^Digit(\d)$/.exec(event.code)?.[1];
  const type = !event.ctrlKey && !event.metaKey && !event.altKey && typeOn(digit ?? nameOf(event));
  if (!action && type) action = "setType";
  if (!action && !isOpenRow && key !== "Escape") return;
  event.preventDefault();
  card.focus({ preventScroll: true });
  if (action && !(event.repeat && NOT_REPEATED.includes(action))) run(action, type);
});

let isTouch = false;
let lastClick = {};
document.addEventListener("pointerdown", (event) => (isTouch = event.pointerType !== "mouse"));

/** Tells a click that came before its button's last one could be seen. Not all phones count taps. */
function isSecondClick(action, { detail, timeStamp }) {
  const isSoon = waiting > 0 || (isTouch && timeStamp - lastClick.timeStamp < DOUBLE_TAP);
  const isSecond = detail > 1 || (action === lastClick.action && isSoon);
  lastClick = { action, timeStamp };
  return isSecond && NOT_REPEATED.includes(action);
}

document.addEventListener("click", (event) => {
  if (event.target.closest("[data-closes]")) event.target.closest("dialog").close();
  const control = event.target.closest("[data-do]");
  if (!control) return;
  // After a click, Enter should finish the sentence and not press this button again.
  if (event.detail) card.focus({ preventScroll: control.dataset.do !== "open" });
  if (!isSecondClick(control.dataset.do, event)) run(control.dataset.do, control.dataset.with);
});

typeDialog.addEventListener("submit", ({ target }) => {
  const name = target.elements.type.value.trim();
  if (name) run("setType", name);
});

const under = ({ clientX, clientY }, selector) => document.elementFromPoint(clientX, clientY)?.closest(selector);
const placeOf = (found) => (found ? Number(found.dataset.place) : undefined);

let drag = null;
const dragged = () => ({ first: Math.min(drag.from, drag.to), last: Math.max(drag.from, drag.to) });

byId("sentence").addEventListener("pointerdown", (event) => {
  const pressed = placeOf(under(event, "[data-place]")); // A word, or the rest of a mark.
  if (pressed === undefined || event.button) return;
  const anchor = pressed < now.cursor.first ? now.cursor.last : now.cursor.first;
  const from = event.shiftKey ? anchor : placeOf(under(event, ".word"));
  drag = { pressed, from, to: pressed, start: event, moved: event.shiftKey };
});

// A press is a click, however it slips, until it has gone well into another word or across its own.
document.addEventListener("pointermove", (event) => {
  const word = drag && under(event, ".word");
  if (!word) return;
  drag.to = placeOf(word);
  drag.from ??= drag.to;
  const distance = Math.hypot(event.clientX - drag.start.clientX, event.clientY - drag.start.clientY);
  drag.moved ||= distance > Math.max(SLIP_PIXELS, drag.to === drag.from ? 0.7 * word.offsetWidth : 0);
  if (drag.moved) highlight(dragged());
});

document.addEventListener("pointerup", () => {
  if (drag) run(...(drag.moved ? ["drag", dragged()] : ["click", drag.pressed]));
  drag = null;
});

document.addEventListener("pointercancel", () => {
  if (drag) draw(now);
  drag = null;
});

const chosenFilters = () => Object.fromEntries([...new FormData(filters)].filter(([, value]) => value));
let applied;
let pause;

function narrow() {
  clearTimeout(pause);
  const chosen = chosenFilters();
  if (JSON.stringify(chosen) !== JSON.stringify(applied)) run("narrow", (applied = chosen));
}

filters.addEventListener("submit", (event) => event.preventDefault());
filters.addEventListener("input", ({ target }) => {
  clearTimeout(pause);
  if (target.matches("select")) narrow();
  else pause = setTimeout(narrow, TYPING_PAUSE);
});

// Another tab may have been at work.
document.addEventListener("visibilitychange", () => document.hidden || run("refresh"));

const { key, ...remembered } = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
for (const field of filters.querySelectorAll("[name]")) {
  const value = remembered[field.name];
  if (value && field.name === "label") field.add(new Option(value, value));
  if (value) field.value = value;
}
now.narrowing = applied = chosenFilters();
card.focus({ preventScroll: true });
run("start", key);
