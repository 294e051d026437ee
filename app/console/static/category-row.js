// One category under Operate: what it is taken for, and the controls that correct it.

import { call, segment } from "./api.js";
import { counted, element, onSingleClick, showText } from "./dom.js";
import { typeName } from "./place-types.js";
import { typeSearch } from "./type-search.js";

const HOME = "group/home";

export const isUnknown = (item) => !item.place_type && !item.corrected;

// A browser takes "." and ".." in a path for steps. An underscore prevents that, and the server ignores it.
const pathOf = ({ category }) => `admin/categories/${segment(category.replace(/^\.\.?$/, "$&_"))}`;

function describe({ place_type: type, kind, corrected }) {
  const meaning = type ? typeName(type) : `the kind ${kind}`;
  return `${corrected ? "Corrected to" : "Taken for"} ${meaning}${kind === "home" ? " (private)" : ""}`;
}

export class CategoryRow {
  // The category as it was before the last change, while that change can be undone.
  #before = null;
  #choosing = false;
  #saving = false;

  // `onChange` is told the category's new state.
  constructor(item, onChange) {
    this.item = item;
    this.onChange = onChange;
    this.meaning = element("p", { className: "meaning", role: "status" });
    this.controls = element("div", { className: "corrections" });
    this.error = element("p", { className: "notice error", role: "alert", hidden: true });
    const title = element("div", { className: "title" }, element("h3", {}, item.category), element("span", { className: "muted" }, counted(item.venues, "venue")));
    this.node = element("li", {}, element("div", {}, title, this.meaning), this.controls, this.error);
    this.#draw();
  }

  #draw() {
    showText(this.meaning, isUnknown(this.item) ? null : describe(this.item));
    this.meaning.classList.toggle("corrected", this.item.corrected);
    this.controls.replaceChildren(...this.#controls().filter(Boolean));
  }

  #controls() {
    const { category, suggestion, corrected } = this.item;
    const button = (text, action, className = "") => element("button", { className, ariaLabel: `${text}: ${category}`, onclick: onSingleClick(action) }, text);
    const undo = this.#before && button("Undo", () => this.#undo());
    if (!isUnknown(this.item) && !this.#choosing) {
      return [undo, button("Change", () => this.#choose(true)), corrected && !undo && button("Remove correction", () => this.#save(null, this.item))];
    }
    const correctTo = (type) => this.#save({ place_type: type }, this.item);
    return [
      suggestion && button(typeName(suggestion), () => correctTo(suggestion), "primary"),
      button("A home (private)", () => correctTo(HOME)),
      this.#choosing ? button("Cancel", () => this.#choose(false)) : undo,
      ...typeSearch(`Find a type for ${category}`, correctTo),
    ];
  }

  #choose(choosing) {
    this.#choosing = choosing;
    this.#draw();
    this.controls.querySelector(choosing ? "input" : "button").focus();
  }

  // Deleting would also lose an earlier correction, so that one is put back instead.
  #undo() {
    const { corrected, kind, place_type: type } = this.#before;
    return this.#save(corrected ? { kind, place_type: type } : null, null);
  }

  // A deletion has no answer, so what the category's words mean is read afresh.
  async #removeCorrection() {
    await call("DELETE", pathOf(this.item));
    const { items } = await call("GET", "categories");
    return items.find(({ category }) => category === this.item.category) ?? { ...this.item, place_type: null, corrected: false };
  }

  async #save(correction, before) {
    if (this.#saving) return;
    this.#saving = this.node.ariaBusy = true;
    try {
      this.item = await (correction ? call("PUT", pathOf(this.item), { body: correction }) : this.#removeCorrection());
      this.#before = before;
      this.#choosing = false;
      const hadFocus = this.node.contains(document.activeElement);
      showText(this.error, null);
      this.#draw();
      if (hadFocus) this.controls.querySelector("button").focus();
      this.onChange(this.item);
    } catch (error) {
      showText(this.error, error.message);
      this.error.scrollIntoView({ block: "nearest" });
    } finally {
      this.#saving = this.node.ariaBusy = false;
    }
  }
}
