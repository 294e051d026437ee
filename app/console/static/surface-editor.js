// The form that creates or changes one surface. The server judges the values.

import { call, segment } from "./api.js";
import { byId, element, showText, toast } from "./dom.js";

const LISTS = ["kind", "category", "exclude_category", "exclude", "include"];
// These stay texts even when they look like a number.
const TEXTS = [...LISTS, "q", "filter"];

const form = byId("surface-editor");
let editing = null;
let onClose;
let saving = false;

export function editSurface(surface, whenClosed) {
  editing = surface;
  onClose = whenClosed;
  byId("surface-title").textContent = surface ? `Edit ${surface.name}` : "New surface";
  byId("surface-name").value = surface?.name ?? "";
  byId("surface-name").parentElement.hidden = Boolean(surface);
  // As in a query string, a list is its name repeated.
  const pairs = Object.entries(surface?.parameters ?? {}).flatMap(([name, value]) => [value ?? []].flat().map((each) => [name, each]));
  byId("parameters").replaceChildren(...pairs.map(([name, value]) => parameterRow(name, value)));
  byId("boosts").replaceChildren(...(surface?.boosts ?? []).map(({ filter, factor }) => boostRow(filter, factor)));
  byId("rest-days").value = surface?.rest_days ?? "";
  showError(null);
  form.hidden = false;
  byId(surface ? "surface-title" : "surface-name").focus();
  form.scrollIntoView({ block: "nearest" });
}

const input = (properties) => element("input", { required: true, autocomplete: "off", autocapitalize: "off", spellcheck: false, ...properties });

function removableRow(noun, ...inputs) {
  const remove = element("button", { type: "button", ariaLabel: `Remove ${noun}` }, "✕");
  const row = element("li", { className: "row" }, inputs, remove);
  remove.onclick = () => {
    row.remove();
    byId(`add-${noun}`).focus();
  };
  return row;
}

function parameterRow(name = "", value = "") {
  const nameInput = input({ value: name, ariaLabel: "Parameter name", placeholder: "mode" });
  nameInput.setAttribute("list", "parameter-names");
  return removableRow("parameter", nameInput, input({ value, ariaLabel: "Parameter value", placeholder: "new" }));
}

function boostRow(filter = "", factor = 2) {
  return removableRow(
    "boost",
    input({ value: filter, ariaLabel: "Boost filter", placeholder: "partner = true" }),
    "×",
    input({ type: "number", step: "any", value: factor, ariaLabel: "Boost factor" }),
  );
}

const inputsOf = (list) => [...byId(list).children].map((row) => [...row.querySelectorAll("input")]);
const textsOf = (list) => inputsOf(list).map((inputs) => inputs.map((each) => each.value.trim()));

function typed(name, text) {
  if (TEXTS.includes(name)) return text;
  if (text === "true" || text === "false") return text === "true";
  return text && Number.isFinite(Number(text)) ? Number(text) : text;
}

function readSurface() {
  const parameters = [...Map.groupBy(textsOf("parameters"), ([name]) => name)].map(([name, pairs]) => {
    const values = pairs.map(([, text]) => typed(name, text));
    return [name, LISTS.includes(name) || values.length > 1 ? values : values[0]];
  });
  return {
    parameters: Object.fromEntries(parameters),
    boosts: textsOf("boosts").map(([filter, factor]) => ({ filter, factor: Number(factor) })),
    rest_days: byId("rest-days").value ? byId("rest-days").valueAsNumber : null,
  };
}

// A field is a dotted path, such as `boosts.0.filter` or `parameters.k`.
function inputFor(field) {
  const [part, key, within] = (field ?? "").split(".");
  if (part === "boosts") return inputsOf("boosts")[key]?.[within === "factor" ? 1 : 0];
  if (part === "parameters") return inputsOf("parameters").filter(([name]) => name.value.trim() === key)[within ?? 0]?.[1];
  return { name: byId("surface-name"), rest_days: byId("rest-days") }[part];
}

function showError(error) {
  for (const each of form.querySelectorAll("input")) each.ariaInvalid = null;
  showText(byId("surface-error"), error?.message);
  byId("surface-error").scrollIntoView({ block: "nearest" });
  const culprit = inputFor(error?.field);
  if (!culprit) return;
  culprit.ariaInvalid = true;
  culprit.focus();
}

function close(name) {
  form.hidden = true;
  onClose(name);
}

// A PUT replaces, so a new surface would silently take the place of its namesake.
async function requireUnused(name) {
  const { items } = await call("GET", "admin/surfaces");
  if (items.some((surface) => surface.name === name)) {
    throw Object.assign(new Error(`${name} exists already. Edit it, or choose another name.`), { field: "name" });
  }
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (saving) return;
  saving = true;
  const name = byId("surface-name").value.trim();
  try {
    if (!editing) await requireUnused(name);
    await call("PUT", `admin/surfaces/${segment(name)}`, { body: readSurface() });
    toast(`${name} was saved. It applies from the next request.`);
    close(name);
  } catch (error) {
    showError(error);
  } finally {
    saving = false;
  }
});

function addRow(list, row) {
  byId(list).append(row);
  row.querySelector("input").focus();
}

byId("add-parameter").addEventListener("click", () => addRow("parameters", parameterRow()));
byId("add-boost").addEventListener("click", () => addRow("boosts", boostRow()));
byId("cancel-surface").addEventListener("click", () => close(editing?.name ?? null));
