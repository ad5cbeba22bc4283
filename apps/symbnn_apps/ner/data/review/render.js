// Drawing the session. Users' text enters the page only as text nodes and attribute values.

import { markAt, marksOf, offsetsOf, overlap, sameRange } from "./sentence.js";
import { hueOf, keyOf } from "./types.js";

export const byId = (id) => document.getElementById(id);
export const isRightToLeft = () => getComputedStyle(byId("sentence")).direction === "rtl";
const button = (action) => document.querySelector(`[data-do="${action}"]`);
const count = (number) => number.toLocaleString("en");

function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function tinted(made, label) {
  made.style.setProperty("--hue", hueOf(label));
  return made;
}

function markElement(mark) {
  const classes = ["hint", "checked", "rejected"].filter((name) => mark[name]).join(" ");
  return tinted(element("mark", { class: classes }), mark.label);
}

const compact = (text) => text.replace(/\n\s+/g, "\n");

/** Lets a sentence flow over a line end before a small letter, where an editor has wrapped it. */
const flowing = (text, following = "") =>
  compact((text + following).replace(/(?<!\n\s*)\n(?= *\p{Ll})/gu, " ").slice(0, text.length));

function textOf({ words }, { first, last }) {
  return words.slice(first, last + 1).map((word, place) => (place ? word.gap : "") + word.text).join("");
}

function caption({ label, hint, checked, confidence, known, formerly }) {
  if (checked) return `${label} ✓`;
  if (known) return `${label}? as earlier`;
  if (formerly) return `${label}, not as earlier`;
  return `${label}${hint ? "?" : ""} ${confidence?.toFixed(2) ?? ""}`.trim();
}

function drawSentence(sentence, cursor) {
  const line = byId("sentence");
  const opening = new Map(marksOf(sentence).map((mark) => [mark.first, mark]));
  line.replaceChildren();
  let parent = line;
  let last = -1;
  sentence.words.forEach((word, place) => {
    if (place > last) parent = line;
    parent.append(flowing(word.gap, word.text));
    if (opening.has(place)) {
      const mark = opening.get(place);
      parent = line.appendChild(markElement(mark));
      Object.assign(parent.dataset, { label: caption(mark), tail: sentence.words[mark.last].tail, place });
      parent.classList.toggle("chosen", sameRange(mark, cursor));
      last = mark.last;
    }
    const classes = overlap(word, sentence.hit) ? "word hit" : "word";
    parent.append(element("span", { class: classes, "data-place": place }, word.text));
  });
  if (!markAt(sentence, cursor)) highlight(cursor);
  for (const side of ["before", "after"]) byId(side).textContent = compact(sentence[side].trim());
  byId("source").textContent = sentence.id;
  byId("state").textContent = sentence.finished ? "Finished" : "Unfinished";
  byId("state").className = sentence.finished ? "finished" : "";
}

export function highlight({ first, last }) {
  byId("sentence").querySelectorAll(".word").forEach((word, place) => {
    word.classList.toggle("chosen", first <= place && place <= last);
  });
}

function verdict(sentence, mark) {
  if (!mark) return "is no entity. Choose a type to make it one.";
  if (mark.known) return `is no entity here, but you labelled it ${mark.label} earlier.`;
  if (mark.formerly) {
    const name = sentence.words.filter((word) => overlap(word, mark.formerly));
    const text = textOf({ words: name }, { first: 0, last: name.length });
    return `is ${mark.label} here. Earlier you labelled “\u2068${text}\u2069” ${mark.formerly.label}.`;
  }
  const odds = mark.confidence === undefined ? "" : ` The model gives it ${mark.confidence.toFixed(2)}.`;
  if (mark.hint) return `is ${mark.rejected ? "rejected as" : "no entity, but might be"} ${mark.label}.${odds}`;
  return `is ${mark.checked ? "checked as " : ""}${mark.label}.${odds}`;
}

function drawTools({ view: { sentence, labels }, cursor, history }) {
  const mark = sentence && markAt(sentence, cursor);
  const touches = sentence?.spans.some((span) => overlap(span, offsetsOf(sentence, cursor)));
  const said = touches && !mark ? "will replace what it touches. Choose a type." : verdict(sentence, mark);
  const selection = sentence ? [element("bdi", {}, textOf(sentence, cursor)), ` ${said}`] : [];
  byId("selection").replaceChildren(...selection);
  byId("types").replaceChildren(
    ...labels.map((label) => {
      const pressed = Boolean(mark && !mark.hint && mark.label === label);
      const attributes = { "data-do": "setType", "data-with": label, "aria-pressed": pressed };
      const key = keyOf(label) ? [" ", element("kbd", {}, keyOf(label).toUpperCase())] : [];
      return tinted(element("button", attributes, label, ...key), label);
    }),
  );
  for (const control of byId("tools").querySelectorAll("button")) control.disabled = !sentence;
  button("accept").disabled = !mark;
  button("reject").disabled = !mark && !touches;
  button("reopen").disabled = !sentence?.finished;
  for (const stack of ["undo", "redo"]) button(stack).disabled = !history[stack].length;
}

function rowElement({ key, file, excerpt, hit, guess, status }, { sentence }) {
  const [before, words, after] = excerpt.map((part, place) => flowing(part, excerpt[place + 1]));
  const path = element("span", { class: "path", title: file }, element("bdi", {}, file));
  const facts = element("span", { class: "facts" }, path);
  if (status !== "new") facts.append(element("span", { class: status }, status));
  let middle = hit ? element("span", { class: "hit" }, words) : words;
  if (guess) {
    const mark = { ...guess, hint: !guess.marked };
    const marked = markElement(mark);
    marked.append(middle);
    middle = marked;
    facts.append(element("bdi", {}, caption(mark)));
  }
  const text = element("span", { class: "excerpt" }, before, middle, after);
  const attributes = { "data-do": "open", "data-with": key, "aria-current": key === sentence.key };
  return element("li", {}, element("button", { ...attributes, class: status }, text, facts));
}

function drawList({ view, narrowing }) {
  const { rows, first, listed, total, labels } = view;
  byId("rows").replaceChildren(...rows.map((row) => rowElement(row, view)));
  const of = listed < total ? `${count(listed)}, narrowed from ${count(total)}` : count(total);
  byId("range").textContent = `${count(first + Boolean(listed))}–${count(first + rows.length)} of ${of}`;
  button("pageBack").disabled = !first;
  button("pageOn").disabled = first + rows.length >= listed;
  const types = byId("narrowing").elements.label;
  const chosen = narrowing.label ?? "";
  const options = [...new Set([...labels, chosen])].filter(Boolean);
  types.replaceChildren(types.options[0], ...options.map((label) => new Option(label, label)));
  types.value = chosen;
  byId("known-types").replaceChildren(...labels.map((label) => new Option(label, label)));
}

function drawProgress({ view: { finished, total, left, listed }, about }) {
  Object.assign(byId("progress"), { max: total, value: finished });
  byId("tally").textContent = `${count(finished)} of ${count(total)} sentences finished`;
  byId("ending").hidden = left > 0;
  byId("ending").textContent = !listed
    ? "No sentence fits these filters."
    : `Every sentence ${listed < total ? "in this list " : ""}is finished, and saved in ${about.out}. ` +
      "That file is ready for symbnn ner train, calibrate and evaluate.";
}

/** Scrolls a box, and never the page, as little as will show one of its elements. */
function reveal(box, inner) {
  if (!inner) return;
  const [outer, own] = [box.getBoundingClientRect(), inner.getBoundingClientRect()];
  const margin = Math.max(0, Math.min(70, (outer.height - own.height) / 2));
  if (own.top < outer.top + margin) box.scrollTop -= outer.top + margin - own.top;
  else if (own.bottom > outer.bottom - margin) box.scrollTop += own.bottom - outer.bottom + margin;
}

export function drawAbout({ out, files, notices }) {
  byId("out").textContent = `Saved as you go, in ${out}`;
  byId("files").replaceChildren(...files.map((file) => new Option(file, file)));
  byId("notices").replaceChildren(...notices.map((notice) => element("li", {}, notice)));
}

export function draw(now) {
  const focused = document.activeElement?.dataset.with;
  const { sentence } = now.view;
  for (const id of ["origin", "before", "sentence", "after"]) byId(id).hidden = !sentence;
  if (sentence) drawSentence(sentence, now.cursor);
  drawTools(now);
  drawList(now);
  drawProgress(now);
  reveal(byId("card"), byId("sentence").querySelector(".chosen"));
  reveal(byId("rows"), byId("rows").querySelector('[aria-current="true"]'));
  if (focused === undefined) return;
  const again = [...document.querySelectorAll("[data-with]")].find((own) => own.dataset.with === focused);
  (again ?? byId("card")).focus({ preventScroll: true });
}

export function warn(message) {
  Object.assign(byId("alert"), { textContent: message && `${message}.`, hidden: !message });
}
