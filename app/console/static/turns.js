// What Explore stores goes one thing at a time, in the order of the presses.

import { hint, toast } from "./dom.js";

const waiting = new Set();
let queue = Promise.resolve();

// `name` tells a second press of one button, which would store the same thing twice, from a press of another.
export function inTurn(name, action) {
  if (waiting.has(name)) return hint("That is being stored already.");
  waiting.add(name);
  queue = queue.then(action).catch((error) => toast(error.message)).finally(() => waiting.delete(name));
  return queue;
}
