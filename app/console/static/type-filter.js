// The control for `place_type`: the catalogue's commonest types as chips, and a box that finds the rest.

import { element, fromTemplate, showText } from "./dom.js";
import { fetchTypes, folded, typeName } from "./place-types.js";

// A catalogue has hundreds of types, and this many take three lines of a phone.
const OFFERED = 8;

export class TypeFilter {
  #ids = null;

  constructor() {
    this.node = fromTemplate("type-filter");
    this.box = this.node.querySelector("input");
    this.chips = this.node.querySelector(".chips");
    this.note = this.node.querySelector("p");
    this.box.oninput = () => this.#draw(this.read());
    // Finding a type chooses nothing, so the form around it must not be sent.
    this.box.onchange = (event) => event.stopPropagation();
    this.box.onkeydown = (event) => {
      if (event.key === "Enter") event.preventDefault();
    };
  }

  read() {
    return [...this.chips.querySelectorAll(":checked")].map((chip) => chip.value);
  }

  set(chosen) {
    this.box.value = "";
    this.#draw(chosen);
  }

  async load() {
    try {
      // The roots of the tree are the kinds, which are chosen separately.
      this.#ids = (await fetchTypes()).filter(({ parent }) => parent).map(({ id }) => id);
      this.#draw(this.read());
    } catch (error) {
      showText(this.note, error.message);
    }
  }

  // A chosen type stays on show whatever is typed, so that a list is never narrowed unseen.
  #draw(chosen) {
    const text = folded(this.box.value);
    const found = (this.#ids ?? []).filter((id) => id === text || folded(typeName(id)).includes(text));
    const focused = this.chips.querySelector(":focus")?.value;
    const chip = (id) => element("label", {}, element("input", { type: "checkbox", name: "place_type", value: id, checked: chosen.includes(id) }), element("span", {}, typeName(id)));
    this.chips.replaceChildren(...[...new Set([...chosen, ...found.slice(0, OFFERED)])].map(chip));
    [...this.chips.querySelectorAll("input")].find(({ value }) => value === focused)?.focus();
    showText(this.note, this.#ids && !found.length ? "No venue has such a type." : null);
  }
}
