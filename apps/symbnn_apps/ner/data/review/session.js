// The sentence on the screen, and what can be done to it. An edit shows only once it is on disk.

import { isRightToLeft } from "./render.js";
import {
  markAt, marksOf, mostDoubtful, nextMark, rangeAround, rangeAt, sameRange, withEntity, without,
} from "./sentence.js";
import { ask, put } from "./server.js";
import { assignKeys } from "./types.js";

const MOST_UNDONE = 500;

export const now = {
  about: null, // What never changes.
  view: null, // The sentence and the list.
  cursor: { first: 0, last: 0 },
  narrowing: {},
  history: { undo: [], redo: [] },
};

/** Shows the sentence `step` places from `key`, or with no step the next unfinished one. */
async function load(key = "", step = "", { afresh = false } = {}) {
  const former = now.view?.sentence;
  now.view = await ask(`view?${new URLSearchParams({ ...now.narrowing, key, step })}`);
  now.view.labels = assignKeys(now.view.labels, now.about.out);
  const { sentence, rows } = now.view;
  if (sentence) {
    const [start, end] = rows.find((row) => row.key === sentence.key).hit ?? [];
    sentence.hit = { start, end };
  }
  if (sentence && (afresh || sentence.key !== former?.key || now.cursor.last >= sentence.words.length)) {
    const { label, low, high } = now.narrowing;
    const fits = (mark) =>
      (!label || mark.label === label) && !(mark.confidence < low || mark.confidence > (high ?? 1));
    now.cursor = rangeAround(sentence, sentence.hit) ?? mostDoubtful(sentence, fits);
  }
  const place = new URLSearchParams({ ...now.narrowing, key: sentence?.key ?? "" });
  history.replaceState(null, "", `#${place}`);
}

const prefixed = (words) => (error) => {
  throw Object.assign(error, { message: `${words} ${error.message}` });
};
const loadSaved = (key, step) => load(key, step).catch(prefixed("Saved, but"));

/** Saves a change, shows it, and returns the change that takes it back. */
async function store({ key, version, state, former }) {
  try {
    const held = await put(key, version, state);
    if (now.view.sentence?.key === key) Object.assign(now.view.sentence, held);
    return { key, version: held.version, state: former, former: state };
  } catch (error) {
    if ([404, 409].includes(error.status)) await load(key, 0);
    const shown = error.status === 409 ? ", and is shown as it now stands" : "";
    throw Object.assign(error, { message: `Not saved: ${error.message}${shown}` });
  }
}

const historyName = () => `decisions in ${now.about.out}`;

/** Keeps a step: its `changes`, and the `key` and `cursor` to show after them. */
function remember(stack, step) {
  now.history[stack] = [...now.history[stack], step].slice(-MOST_UNDONE);
  try {
    sessionStorage.setItem(historyName(), JSON.stringify(now.history));
  } catch {
    // Without storage, undoing works until the page is reloaded.
  }
}

function rememberDecision(key, changes, more) {
  const { first, last } = now.cursor;
  now.history.redo = [];
  remember("undo", { key, changes, cursor: { first, last }, ...more });
}

/** Saves a change to the sentence, selects `range`, and shows the sentence `step` away. */
async function edit(change, { step = 0, range = now.cursor, stretch } = {}) {
  const { key, version, spans, finished } = now.view.sentence;
  const former = { spans, finished };
  const back = await store({ key, version, state: { ...former, ...change }, former });
  if (back.version !== version) rememberDecision(key, [back], { stretch });
  now.cursor = range;
  await loadSaved(key, step);
}

/** Makes one sentence of this and its neighbour, and selects the last word before the seam. */
async function join(step) {
  const { key, words } = now.view.sentence;
  const path = `sentences/${key}/join?${new URLSearchParams({ ...now.narrowing, step })}`;
  const { whole, parts } = await ask(path, { method: "POST" }).catch(prefixed("Not joined:"));
  const changes = [...parts, whole].map(({ key, version, ...state }) => (
    { key, version, state: { forget: false, ...state }, former: { ...state, forget: key !== whole.key } }
  ));
  rememberDecision(key, changes, { other: whole.key });
  await loadSaved(whole.key, 0);
  const { sentence } = now.view;
  now.cursor = rangeAt(sentence, (step > 0 ? words.length : sentence.words.length - words.length) - 1);
}

async function replay(from, to) {
  const step = now.history[from].at(-1);
  if (!step) return;
  const { key, other = key, cursor } = step;
  try {
    const changes = [];
    for (const change of step.changes) changes.unshift(await store(change));
    now.history[from].pop();
    remember(to, { ...step, changes, key: other, other: key });
  } catch (error) {
    if (error.status < 500) now.history[from].pop(); // It can never be taken back now.
    throw error;
  }
  await loadSaved(key, 0);
  if (cursor.last < now.view.sentence?.words.length) now.cursor = cursor;
}

/** Edits the spans, then selects the next mark that has not been looked at. */
async function decide(spans) {
  await edit({ spans });
  now.cursor = nextMark(now.view.sentence, now.cursor, (mark) => !mark.checked && !mark.rejected);
}

/**
 * Moves the selection to `range`, taking with it the entity or hint `mark`, if there is one. Moves
 * in a row all start from the same spans, so that an entity which one covers comes back with the next.
 */
async function reshape(range, mark) {
  const { sentence } = now.view;
  if (!mark || sameRange(mark, range)) return void (now.cursor = range);
  const { changes: [last] = [], stretch: earlier } = now.history.undo.at(-1) ?? {};
  const goesOn = earlier && last.key === sentence.key && last.version === sentence.version;
  const { spans, from } = goesOn && sameRange(earlier.to, mark) ? earlier : { ...sentence, from: mark };
  const moved = sameRange(range, from) ? spans : withEntity({ ...sentence, spans }, range, mark.label, from);
  await edit({ spans: moved }, { range, stretch: { spans, from, to: range } });
}

/** Turns a step to the right into a step through the words. */
const onward = (right) => (isRightToLeft() ? -right : right);

function moveEdge(edge, right) {
  const { sentence } = now.view;
  const mark = markAt(sentence, now.cursor);
  const range = { first: now.cursor.first, last: now.cursor.last };
  range[edge] += onward(right);
  if (range[edge] < 0 || range[edge] >= sentence.words.length) return;
  if (range.first <= range.last) return reshape(range, mark);
  if (!mark) now.cursor = { first: range.last, last: range.first };
}

function moveCursor(right) {
  const place = onward(right) > 0 ? now.cursor.last + 1 : now.cursor.first - 1;
  now.cursor = rangeAt(now.view.sentence, place);
}

const move = (step) => load(now.view.sentence.key, step);

/** What can be done even when no sentence is shown. */
export const general = {
  async start(key) {
    now.about = await ask("about");
    try {
      now.history = JSON.parse(sessionStorage.getItem(historyName())) ?? now.history;
    } catch {
      // As in `remember`.
    }
    await load(key, 0);
  },
  narrow(narrowing) {
    now.narrowing = narrowing;
    return load("", "", { afresh: true });
  },
  open: (key) => load(key, 0),
  refresh: () => load(now.view?.sentence?.key, 0),
  undo: () => replay("undo", "redo"),
  redo: () => replay("redo", "undo"),
};

/** What can be done to a sentence. */
export const actions = {
  finish: () => edit({ finished: true }, { step: "" }),
  reopen: () => edit({ finished: false }),
  joinBefore: () => join(-1),
  joinAfter: () => join(1),
  skip: () => move(1),
  back: () => move(-1),
  pageOn: () => move(now.about.page),
  pageBack: () => move(-now.about.page),
  left: () => moveCursor(-1),
  right: () => moveCursor(1),
  startLeft: () => moveEdge("first", -1),
  startRight: () => moveEdge("first", 1),
  endLeft: () => moveEdge("last", -1),
  endRight: () => moveEdge("last", 1),
  nextEntity() {
    now.cursor = nextMark(now.view.sentence, now.cursor);
  },
  accept() {
    const mark = markAt(now.view.sentence, now.cursor);
    return mark && decide(withEntity(now.view.sentence, mark, mark.label));
  },
  reject: () => decide(without(now.view.sentence, now.cursor)),
  setType(name) {
    const label = now.view.labels.find((own) => own.toLowerCase() === name.toLowerCase()) ?? name;
    return edit({ spans: withEntity(now.view.sentence, now.cursor, label) });
  },
  click(word) {
    now.cursor = rangeAt(now.view.sentence, word);
  },
  /** Selects words. If they touch just one entity, it takes their extent. */
  drag(range) {
    const touched = marksOf(now.view.sentence).filter(
      (mark) => !mark.hint && mark.first <= range.last && range.first <= mark.last,
    );
    return reshape(range, touched.length === 1 ? touched[0] : undefined);
  },
};
