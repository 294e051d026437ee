// A search over all place types, in the catalogue or not, whose results are one click each. `keep` may narrow them.

import { element, onSingleClick, showText } from "./dom.js";
import { fetchTypes, typeName } from "./place-types.js";

const TYPING_MS = 200;
// More would push the next category off a phone's screen, and one more letter narrows them.
const RESULTS_SHOWN = 8;

export function typeSearch(label, onPick, keep = () => true) {
  const box = element("input", { type: "search", ariaLabel: label, placeholder: "Find a type", maxLength: 200, autocomplete: "off" });
  const results = element("div", { className: "type-results" });
  const note = element("p", { className: "muted", role: "status", hidden: true });
  let pause, searching;

  // The parent tells apart types whose names are alike.
  const result = ({ id, name, parent, kind }) => {
    const about = kind === "home" ? "private" : parent && `in ${typeName(parent)}`;
    return element("button", { onclick: onSingleClick(() => onPick(id)) }, name, about && element("span", { className: "muted" }, ` ${about}`));
  };

  async function search(signal) {
    const q = box.value.trim();
    try {
      const types = q ? (await fetchTypes({ q }, signal)).filter(keep) : [];
      if (signal.aborted) return;
      // Types come commonest first, so a rare one that is typed in full could otherwise be cut off.
      const isExact = ({ name }) => name.toLowerCase() === q.toLowerCase();
      types.sort((one, other) => isExact(other) - isExact(one));
      results.replaceChildren(...types.slice(0, RESULTS_SHOWN).map(result));
      showText(note, q && !types.length ? "No type matches. Try a more general word." : null);
    } catch (error) {
      if (signal.aborted) return;
      results.replaceChildren();
      showText(note, error.message);
    }
  }

  box.oninput = () => {
    clearTimeout(pause);
    searching?.abort();
    searching = new AbortController();
    pause = setTimeout(search, TYPING_MS, searching.signal);
  };
  box.onkeydown = (event) => {
    if (!["ArrowDown", "Enter"].includes(event.key) || event.isComposing) return;
    // Enter would otherwise go on to press the result that it has just reached.
    event.preventDefault();
    results.firstElementChild?.focus();
  };
  return [box, results, note];
}
