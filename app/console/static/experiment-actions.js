// What can be done to the experiment on show: stop, promote, download and delete.

import { call, download } from "./api.js";
import { askToConfirm } from "./confirm.js";
import { byId, onSingleClick, redraw, toast } from "./dom.js";
import { describeVariant, pathOf } from "./experiment-words.js";

const choice = byId("promoted-variant");
let experiment, onChange;
let downloading = false;

export function offerActions(shown, whenChanged) {
  experiment = shown;
  onChange = whenChanged;
  byId("stop-experiment").hidden = shown.status !== "running";
  byId("delete-experiment").hidden = shown.status === "running";
  byId("promotion").hidden = Boolean(shown.promoted);
  // The verdict is no part of what is compared, so that a refresh never changes the operator's choice.
  const names = shown.variants.map(({ name }) => name);
  redraw(choice, [shown.name, names], () => names.map((name) => new Option(name, name, false, name === shown.verdict)));
}

const confirmFirst = (id, wording, action) => askToConfirm(byId("report-actions").parentElement, byId(id), wording, action);

async function stop(name, body, done) {
  await call("POST", `${pathOf(name)}/stop`, { body });
  toast(done);
  await onChange();
  byId("report-name").focus();
}

function askToStop() {
  const { name } = experiment;
  const wording = { question: `Stop ${name}? Everyone gets the usual answers again, and it cannot be resumed.`, no: "Keep it running", yes: "Stop it" };
  confirmFirst("stop-experiment", wording, () => stop(name, {}, `${name} was stopped.`));
}

function describePromotion({ status, surface, verdict }, variant) {
  const changes = describeVariant({ ...variant, model: null });
  return [
    `Promote ${variant.name}?`,
    status === "running" && "This stops the experiment.",
    variant.model && `Model ${variant.model} becomes the active version everywhere, on every surface.`,
    changes.length && (surface ? `The surface ${surface} takes: ${changes.join("; ")}.` : `There is no surface to take: ${changes.join("; ")}.`),
    !variant.model && !changes.length && "It sets nothing, so the model and the surface stay as they are.",
    verdict !== variant.name && "The results do not show that it is ahead.",
  ].filter(Boolean).join(" ");
}

function askToPromote() {
  const { name, variants } = experiment;
  const variant = variants[choice.selectedIndex];
  const wording = { question: describePromotion(experiment, variant), no: "Not now", yes: "Promote it" };
  confirmFirst("promote-variant", wording, () => stop(name, { promote: variant.name }, `${variant.name} was promoted.`));
}

function askToDelete() {
  const { name } = experiment;
  confirmFirst("delete-experiment", { question: `Delete ${name}? Its results go with it.`, no: "Keep it", yes: "Delete it" }, async () => {
    await call("DELETE", pathOf(name));
    toast(`${name} was deleted.`);
    // Back must not lead to what is gone.
    location.replace("#experiments");
  });
}

async function downloadRows() {
  if (downloading) return;
  downloading = true;
  await download(`${pathOf(experiment.name)}/rows.csv`, `${experiment.name}.csv`).catch((error) => toast(error.message));
  downloading = false;
}

const actions = { "stop-experiment": askToStop, "promote-variant": askToPromote, "delete-experiment": askToDelete, "download-rows": downloadRows };
for (const [id, action] of Object.entries(actions)) byId(id).addEventListener("click", onSingleClick(action));
// An open question is about the variant that was chosen before.
choice.addEventListener("change", () => byId("report").querySelector(".confirm")?.remove());
