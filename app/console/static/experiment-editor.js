// The form that starts an experiment. The server judges the values.

import { call } from "./api.js";
import { byId, element, fromTemplate, onSingleClick, showRefusal, toast } from "./dom.js";
import { draftOf, keepDraft, whenEdited } from "./drafts.js";
import { addressOf } from "./experiment-words.js";
import { describeTuning, TuningFields } from "./tuning.js";

const FIELDS = { name: "experiment-name", surface: "experiment-surface", goal: "experiment-goal", window_hours: "experiment-window", holdout: "experiment-holdout" };
const VARIANT_FIELDS = { name: ".variant-name", weight: ".weight", model: ".version" };

const form = byId("experiment-editor");
let surfaces = [];
let versions = [];
let variants = [];
let starting = false;

async function open() {
  const [{ items: storedSurfaces }, { items: storedVersions }] = await Promise.all([call("GET", "admin/surfaces"), call("GET", "admin/models")]);
  if (!form.hidden) return;
  surfaces = storedSurfaces;
  versions = storedVersions;
  const draft = draftOf("experiment");
  form.reset();
  byId("experiment-surface").replaceChildren(...surfaces.map(({ name }) => new Option(name, name)), new Option("None", ""));
  for (const [id, value] of draft?.fields ?? []) byId(id).value = value;
  variants = [];
  byId("variants").replaceChildren();
  for (const variant of draft?.variants ?? [{ name: "control" }, {}]) addVariant(variant);
  showError(null);
  form.hidden = false;
}

function close() {
  form.hidden = true;
  keepDraft("experiment", null);
}

export async function newExperiment() {
  if (form.hidden) await open();
  byId("experiment-name").focus();
}

// After a reload, the editor opens again where it was left.
export async function resumeDraft() {
  if (form.hidden && draftOf("experiment")) await open();
}

const removalsOf = (row) => [...row.querySelectorAll(".removals :checked")].map(({ value }) => value);

// Offers each of the surface's parameters to be taken away.
function showRemovals(row, removed) {
  const { parameters = {} } = surfaces.find(({ name }) => name === byId("experiment-surface").value) ?? {};
  const box = ([name, value]) =>
    element("label", { className: "check" }, element("input", { type: "checkbox", value: name, checked: removed.includes(name) }), `Take away ${describeTuning({ parameters: { [name]: value } })}`);
  row.querySelector(".removals").replaceChildren(...Object.entries(parameters).map(box));
}

function addVariant({ name = "", weight = 1, model = "", parameters = {}, boosts = null, rest_days }) {
  const row = fromTemplate("variant-fields");
  const set = Object.entries(parameters).filter(([, value]) => value !== null);
  const tuning = new TuningFields({ parameters: Object.fromEntries(set), boosts: boosts ?? [], rest_days });
  showRemovals(row, Object.keys(parameters).filter((each) => parameters[each] === null));
  row.querySelector(".unboosted").checked = boosts?.length === 0;
  row.querySelector(".weight").value = weight ?? "";
  const isControl = variants.length === 0;
  tuning.restDays.placeholder = "Same";
  row.querySelector("details").append(tuning.node);
  row.querySelector("h4").textContent = isControl ? "Control" : "Variant";
  row.querySelector(".variant-name").value = name;
  row.querySelector(".version").append(new Option("The active one", ""), ...versions.map(({ version, active }) => new Option(active ? `${version} (active now)` : version, version)));
  row.querySelector(".version").value = model;
  const remove = row.querySelector(".remove-variant");
  remove.hidden = isControl;
  remove.onclick = onSingleClick(() => {
    variants = variants.filter((each) => each.row !== row);
    row.remove();
    byId("add-variant").focus();
  });
  variants.push({ row, tuning });
  return byId("variants").appendChild(row);
}

function readVariant({ row, tuning }) {
  const { parameters, boosts, rest_days } = tuning.read();
  return {
    name: row.querySelector(".variant-name").value.trim(),
    weight: row.querySelector(".weight").valueAsNumber,
    model: row.querySelector(".version").value || undefined,
    // Null takes a parameter away. A value that the variant gives it wins over that.
    parameters: { ...Object.fromEntries(removalsOf(row).map((name) => [name, null])), ...parameters },
    // Null keeps the surface's boosts.
    boosts: boosts.length || row.querySelector(".unboosted").checked ? boosts : null,
    rest_days,
  };
}

function readExperiment() {
  return {
    name: byId("experiment-name").value.trim(),
    surface: byId("experiment-surface").value || undefined,
    goal: byId("experiment-goal").value,
    window_hours: byId("experiment-window").valueAsNumber,
    holdout: byId("experiment-holdout").valueAsNumber / 100,
    variants: variants.map(readVariant),
  };
}

// Takes the parts of an error's field, such as `variants.1.parameters.k`.
function inputFor([part, at, ...within]) {
  if (part !== "variants") return FIELDS[part] && byId(FIELDS[part]);
  const selector = VARIANT_FIELDS[within[0]];
  return selector ? variants[at]?.row.querySelector(selector) : variants[at]?.tuning.inputFor(within);
}

function showError(error) {
  showRefusal(byId("experiment-error"), error, inputFor(error?.field?.split(".") ?? []));
}

byId("experiment-surface").addEventListener("change", () => variants.forEach(({ row }) => showRemovals(row, removalsOf(row))));
whenEdited(form, () => keepDraft("experiment", { fields: Object.values(FIELDS).map((id) => [id, byId(id).value]), variants: variants.map(readVariant) }));

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (starting) return;
  starting = true;
  showError(null);
  try {
    const { name, warnings } = await call("POST", "admin/experiments", { body: readExperiment() });
    if (warnings) toast(`${name} was started. ${warnings.join(" ")}`);
    close();
    location.hash = addressOf(name);
  } catch (error) {
    showError(error);
  } finally {
    starting = false;
  }
});

// A quick answer redraws the page between the two clicks of a double click.
form.addEventListener("click", (event) => event.detail > 1 && event.target.matches("button") && event.preventDefault());
// The browser cannot point at a missing value that is folded away.
form.addEventListener("invalid", ({ target }) => target.closest("details")?.setAttribute("open", ""), true);
byId("add-variant").addEventListener("click", onSingleClick(() => addVariant({}).querySelector("input").focus()));
byId("cancel-experiment").addEventListener("click", onSingleClick(() => {
  close();
  byId("new-experiment").focus();
}));
