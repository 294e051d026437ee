// The form that creates or changes one surface. The server judges the values.

import { call, segment } from "./api.js";
import { byId, showRefusal, toast } from "./dom.js";
import { TuningFields } from "./tuning.js";

const form = byId("surface-editor");
let editing = null;
let onClose, tuning;
let saving = false;

export function editSurface(surface, whenClosed) {
  editing = surface;
  onClose = whenClosed;
  byId("surface-title").textContent = surface ? `Edit ${surface.name}` : "New surface";
  byId("surface-name").value = surface?.name ?? "";
  byId("surface-name").parentElement.hidden = Boolean(surface);
  tuning = new TuningFields(surface ?? {});
  byId("surface-tuning").replaceChildren(tuning.node);
  showError(null);
  form.hidden = false;
  byId(surface ? "surface-title" : "surface-name").focus();
  form.scrollIntoView({ block: "nearest" });
}

function showError(error) {
  showRefusal(byId("surface-error"), error, error?.field === "name" ? byId("surface-name") : tuning.inputFor(error?.field?.split(".") ?? []));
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
    await call("PUT", `admin/surfaces/${segment(name)}`, { body: tuning.read() });
    toast(`${name} was saved. It applies from the next request.`);
    close(name);
  } catch (error) {
    showError(error);
  } finally {
    saving = false;
  }
});

byId("cancel-surface").addEventListener("click", () => close(editing?.name ?? null));
