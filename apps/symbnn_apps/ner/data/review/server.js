// Requests. An answer can be lost on its way, so a change is judged by what the server then holds.

import { isSame } from "./sentence.js";

export async function ask(path, options) {
  let response, answer;
  try {
    response = await fetch(`api/${path}`, options);
    answer = await response.json();
  } catch {
    throw new Error("the server does not answer. Start the command again; all else is saved");
  }
  if (response.ok) return answer;
  throw Object.assign(new Error(answer.error), { status: response.status, held: answer.held });
}

function isHeld({ spans, finished }, held) {
  const isAmong = (own) =>
    held.spans.some((span) => isSame(span, own) && (finished || span.checked === own.checked));
  return finished === held.finished && spans.length === held.spans.length && spans.every(isAmong);
}

const unanswered = new Map(); // By key, the states that may have reached the server.

/** Saves a state over the version that this page last saw, and returns what the server holds. */
export async function put(key, version, state, mayRetry = true) {
  try {
    const body = JSON.stringify({ ...state, version });
    const headers = { "Content-Type": "application/json" };
    const held = await ask(`sentences/${key}`, { method: "PUT", headers, body });
    unanswered.delete(key);
    return held;
  } catch (error) {
    const { status = 500, held } = error;
    const doubtful = unanswered.get(key) ?? [];
    if (held) unanswered.delete(key);
    if (held && isHeld(state, held)) return held;
    if (held && doubtful.some((own) => isHeld(own, held))) return put(key, held.version, state);
    if (status < 500) throw error;
    unanswered.set(key, [...doubtful, state]);
    if (mayRetry) return put(key, version, state, false);
    throw error;
  }
}
