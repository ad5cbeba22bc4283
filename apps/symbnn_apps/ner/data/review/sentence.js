// A sentence as the server sends it, and edits to it. Nothing here touches the page.
// A range is {first, last}: places among the sentence's words, both included.

export const overlap = (a, b) => a.start < b.end && b.start < a.end;
export const isSame = (a, b) => a.start === b.start && a.end === b.end && a.label === b.label;
export const sameRange = (a, b) => a.first === b.first && a.last === b.last;

export function offsetsOf({ words }, { first, last }) {
  return { start: words[first].start, end: words[last].end };
}

function rangeOf(words, offsets) {
  const touches = (word) => overlap(word, offsets);
  return { first: words.findIndex(touches), last: words.findLastIndex(touches) };
}

/**
 * Returns the entities and hints, with their ranges. Where there is no entity, a name that the
 * person has labelled in another sentence is a hint, and so is a guess of the model's.
 */
export function marksOf({ words, spans, guesses, earlier }) {
  const confidenceOf = (span) => guesses.find((guess) => isSame(guess, span))?.confidence;
  const clearOf = (taken) => (own) => !taken.some((other) => overlap(own, other));
  const known = earlier.filter(clearOf(spans));
  const hints = guesses.filter(clearOf([...spans, ...known]));
  const atOddsWith = (span) =>
    earlier.find((own) => own.start <= span.start && span.end <= own.end && !isSame(own, span));
  return [
    ...spans.map((span) => ({ ...span, confidence: confidenceOf(span), formerly: atOddsWith(span) })),
    ...known.map((name) => ({ ...name, hint: true, known: true })),
    ...hints.map((guess) => ({ ...guess, hint: true, rejected: guess.marked })),
  ]
    .map((mark) => ({ ...mark, ...rangeOf(words, mark) }))
    .filter((mark) => mark.first >= 0)
    .sort((a, b) => a.first - b.first);
}

/** Returns the range of the mark that holds some characters, or else of their words. */
export function rangeAround(sentence, offsets) {
  const holds = (mark) => mark.start <= offsets.start && offsets.end <= mark.end;
  const { first, last } = marksOf(sentence).find(holds) ?? rangeOf(sentence.words, offsets);
  return first < 0 ? undefined : { first, last };
}

export function markAt(sentence, range) {
  return marksOf(sentence).find((mark) => sameRange(mark, range));
}

/** Returns the range of the mark that holds a word, or else of the word. */
export function rangeAt(sentence, place) {
  const word = Math.max(0, Math.min(place, sentence.words.length - 1));
  const mark = marksOf(sentence).find(({ first, last }) => first <= word && word <= last);
  return { first: mark?.first ?? word, last: mark?.last ?? word };
}

function doubt({ checked, rejected, known, formerly, hint, confidence = 1 }) {
  if (checked || rejected) return 0;
  if (known || formerly) return 1;
  return hint ? confidence : 1 - confidence;
}

/** Returns the mark that most needs a look, preferring those that are `wanted`. */
export function mostDoubtful(sentence, wanted) {
  const need = (mark) => 2 * wanted(mark) + doubt(mark);
  return marksOf(sentence).sort((a, b) => need(b) - need(a))[0] ?? { first: 0, last: 0 };
}

/** Returns the first `wanted` mark after a range, going round to the sentence's start. */
export function nextMark(sentence, range, wanted = () => true) {
  const marks = marksOf(sentence).filter(wanted);
  return marks.find((mark) => mark.first > range.last) ?? marks[0] ?? range;
}

/** Returns the spans without those that touch any of the ranges. */
export function without(sentence, ...ranges) {
  const cleared = ranges.map((range) => offsetsOf(sentence, range));
  return sentence.spans.filter((span) => !cleared.some((offsets) => overlap(span, offsets)));
}

/** Returns the spans with an entity at `range`, in place of any there or at `former`. */
export function withEntity(sentence, range, label, former = range) {
  const entity = { ...offsetsOf(sentence, range), label, checked: true };
  return [...without(sentence, range, former), entity];
}
