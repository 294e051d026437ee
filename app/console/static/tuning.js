// Parameters, boosts and rest days: what a surface sets, and a variant may set otherwise. The server judges the values.

import { counted, element, fromTemplate } from "./dom.js";
import { typeName } from "./place-types.js";
import { TypeFilter } from "./type-filter.js";

const LISTS = ["kind", "place_type", "category", "exclude_category", "exclude", "include"];
// These stay texts even when they look like a number.
const TEXTS = [...LISTS, "q", "filter"];

const describeValues = (name, values) => (name === "place_type" ? values.map(typeName) : values).join(", ");

export function describeTuning({ parameters, boosts, rest_days: restDays }) {
  return [
    ...Object.entries(parameters ?? {}).map(([name, value]) => `${name}: ${value === null ? "taken away" : describeValues(name, [value].flat())}`),
    ...(boosts ?? []).map(({ filter, factor }) => `× ${factor} where ${filter}`),
    restDays && `rests ${counted(restDays, "day")}`,
  ].filter(Boolean);
}

const input = (properties) => element("input", { required: true, autocomplete: "off", autocapitalize: "off", spellcheck: false, ...properties });

function parameterInputs(name = "", value = "") {
  const nameInput = input({ value: name, ariaLabel: "Parameter name", placeholder: "mode" });
  nameInput.setAttribute("list", "parameter-names");
  return [nameInput, input({ value, ariaLabel: "Parameter value", placeholder: "new" })];
}

function boostInputs(filter = "", factor = 2) {
  return [input({ value: filter, ariaLabel: "Boost filter", placeholder: "partner = true" }), "×", input({ type: "number", step: "any", value: factor, ariaLabel: "Boost factor" })];
}

function typed(name, text) {
  if (TEXTS.includes(name)) return text;
  if (text === "true" || text === "false") return text === "true";
  return text && Number.isFinite(Number(text)) ? Number(text) : text;
}

export class TuningFields {
  constructor({ parameters = {}, boosts = [], rest_days: restDays }) {
    this.node = fromTemplate("tuning-fields");
    this.restDays = this.node.querySelector(".rest-days");
    this.restDays.value = restDays ?? "";
    const { place_type: types, errands, new_share: newShare, ...others } = parameters;
    this.errands = this.node.querySelector(".errands");
    this.errands.value = errands ?? "";
    this.newShare = this.node.querySelector(".new-share");
    this.newShare.value = newShare ?? "";
    this.types = new TypeFilter();
    this.types.set([types ?? []].flat());
    this.types.load();
    this.node.prepend(this.types.node);
    for (const [name, value] of Object.entries(others)) {
      // As in a query string, a list is its name repeated.
      for (const each of [value ?? []].flat()) this.#addRow("parameter", parameterInputs(name, each));
    }
    for (const { filter, factor } of boosts) this.#addRow("boost", boostInputs(filter, factor));
    for (const [noun, inputs] of Object.entries({ parameter: parameterInputs, boost: boostInputs })) {
      this.node.querySelector(`.add-${noun}`).onclick = () => this.#addRow(noun, inputs()).querySelector("input").focus();
    }
  }

  read() {
    // A venue's id may begin or end with a space.
    const typedIn = this.#inputsOf("parameters").map(([name, { value }]) => [name.value.trim(), name.value.trim() === "exclude" ? value : value.trim()]);
    const given = [...typedIn, ...this.types.read().map((id) => ["place_type", id])];
    if (this.errands.value) given.push(["errands", this.errands.value]);
    if (this.newShare.value) given.push(["new_share", this.newShare.value]);
    const parameters = [...Map.groupBy(given, ([name]) => name)].map(([name, pairs]) => {
      const values = pairs.map(([, text]) => typed(name, text));
      return [name, LISTS.includes(name) || values.length > 1 ? values : values[0]];
    });
    return {
      parameters: Object.fromEntries(parameters),
      boosts: this.#inputsOf("boosts").map(([filter, factor]) => ({ filter: filter.value.trim(), factor: Number(factor.value) })),
      rest_days: this.restDays.value ? this.restDays.valueAsNumber : null,
    };
  }

  // Takes the parts of an error's field, such as `boosts.0.filter` or `parameters.k`.
  inputFor([part, key, within]) {
    if (part === "boosts") return this.#inputsOf("boosts")[key]?.[within === "factor" ? 1 : 0];
    if (part === "parameters" && key === "new_share") return this.newShare;
    if (part === "parameters") return this.#inputsOf("parameters").filter(([name]) => name.value.trim() === key)[within ?? 0]?.[1];
    return part === "rest_days" ? this.restDays : null;
  }

  #inputsOf(list) {
    return [...this.node.querySelector(`.${list}`).children].map((row) => [...row.querySelectorAll("input")]);
  }

  #addRow(noun, inputs) {
    const remove = element("button", { type: "button", ariaLabel: `Remove ${noun}` }, "✕");
    const row = element("li", { className: "row" }, inputs, remove);
    remove.onclick = () => {
      row.remove();
      this.node.querySelector(`.add-${noun}`).focus();
    };
    return this.node.querySelector(`.${noun}s`).appendChild(row);
  }
}
