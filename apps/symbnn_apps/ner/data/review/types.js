// The key and the colour of each type. A type keeps them, in this browser, for as long as the labels.

const DIGITS = [..."1234567890"];
const LETTERS = [..."bcdefghilmnopqrsvwyz"]; // The others are commands.
const HUES = [265, 150, 32, 195, 335, 58, 5, 100, 225, 295, 172, 78, 18, 245];

let given = new Map(); // Each type's key, in the order in which they were given.

/** Gives each new type the next digit or else a letter, from its name if it can, and orders them. */
export function assignKeys(labels, out) {
  const name = `keys of ${out}`;
  try {
    given = new Map(JSON.parse(localStorage.getItem(name)) ?? given);
  } catch {
    // Without storage, the keys follow the server's order, which holds until it is stopped.
  }
  // A type that is neither the model's nor in use gives up its key.
  given = new Map([...given].filter(([label]) => labels.includes(label)));
  for (const label of labels.filter((own) => !given.get(own))) {
    const own = [...label.toLowerCase()].filter((letter) => LETTERS.includes(letter));
    const taken = [...given.values()];
    given.set(label, [...DIGITS, ...own, ...LETTERS].find((key) => !taken.includes(key)));
  }
  try {
    localStorage.setItem(name, JSON.stringify([...given]));
  } catch {
    // As above.
  }
  return [...given.keys()];
}

export const keyOf = (label) => given.get(label);
export const typeOn = (key) => [...given].find(([, own]) => own === key)?.[0];
export const hueOf = (label) => HUES[Math.max(0, [...given.keys()].indexOf(label)) % HUES.length];
