// The form that starts an experiment. The server judges the values.

import { call } from "./api.js";
import { byId, fromTemplate, onSingleClick, showRefusal } from "./dom.js";
import { addressOf } from "./experiment-words.js";
import { TuningFields } from "./tuning.js";

const FIELDS = { name: "experiment-name", surface: "experiment-surface", goal: "experiment-goal", window_hours: "experiment-window", holdout: "experiment-holdout" };
const VARIANT_FIELDS = { name: ".variant-name", weight: ".weight", model: ".version" };

const form = byId("experiment-editor");
// Held here because it moves about the form, and may leave it with a removed variant.
const notice = byId("experiment-error");
let versions = [];
let variants = [];
let starting = false;

export async function newExperiment() {
  if (form.hidden) {
    const [surfaces, models] = await Promise.all([call("GET", "admin/surfaces"), call("GET", "admin/models")]);
    versions = models.items;
    form.reset();
    byId("experiment-surface").replaceChildren(...surfaces.items.map(({ name }) => new Option(name, name)), new Option("None", ""));
    variants = [];
    byId("variants").replaceChildren();
    addVariant("control");
    addVariant("");
    showError(null);
    form.hidden = false;
  }
  byId("experiment-name").focus();
}

function addVariant(name) {
  const row = fromTemplate("variant-fields");
  const tuning = new TuningFields({});
  const isControl = variants.length === 0;
  tuning.restDays.placeholder = "Same";
  row.querySelector("details").append(tuning.node);
  row.querySelector("h4").textContent = isControl ? "Control" : "Variant";
  row.querySelector(".variant-name").value = name;
  row.querySelector(".version").append(new Option("The active one", ""), ...versions.map(({ version, active }) => new Option(active ? `${version} (active now)` : version, version)));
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
    parameters,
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
  const culprit = inputFor(error?.field?.split(".") ?? []);
  // The form is taller than a phone, so the message goes to where the fault is.
  (culprit?.closest(".fields, fieldset, .tuning") ?? byId("add-variant").parentElement).after(notice);
  showRefusal(notice, error, culprit);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (starting) return;
  starting = true;
  showError(null);
  try {
    const { name } = await call("POST", "admin/experiments", { body: readExperiment() });
    form.hidden = true;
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
byId("add-variant").addEventListener("click", onSingleClick(() => addVariant("").querySelector("input").focus()));
byId("cancel-experiment").addEventListener("click", onSingleClick(() => {
  form.hidden = true;
  byId("new-experiment").focus();
}));
