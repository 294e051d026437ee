// The form that creates or changes one surface. The server judges the values.

import { call, segment } from "./api.js";
import { byId, element, showRefusal, toast } from "./dom.js";
import { draftOf, keepDraft, latestDraft, whenEdited } from "./drafts.js";
import { plainWarning } from "./plain-words.js";
import { describeTuning, TuningFields } from "./tuning.js";

const form = byId("surface-editor");
// The surface as it was when the editing began, or null for a new one.
let editing = null;
let onClose, tuning, untouched;
let saving = false;

const draftName = (surface) => `surface:${surface?.name ?? ""}`;
const typed = () => ({ name: byId("surface-name").value, definition: tuning.read() });

function open(surface, whenClosed) {
  const draft = draftOf(draftName(surface));
  // A draft keeps the surface that it began from, so that saving it cannot overwrite a later change unseen.
  editing = draft ? draft.editing : surface;
  onClose = whenClosed;
  byId("surface-title").textContent = surface ? `Edit ${surface.name}` : "New surface";
  byId("surface-name").value = draft?.name ?? surface?.name ?? "";
  byId("surface-name").parentElement.hidden = Boolean(surface);
  tuning = new TuningFields(draft?.definition ?? surface ?? {});
  untouched = draft ? null : JSON.stringify(typed());
  byId("surface-tuning").replaceChildren(tuning.node);
  byId("surface-warnings").replaceChildren();
  showError(null);
  form.hidden = false;
}

export function editSurface(surface, whenClosed) {
  open(surface, whenClosed);
  byId(surface ? "surface-title" : "surface-name").focus();
  form.scrollIntoView({ block: "nearest" });
}

// After a reload, the editor opens again where it was left.
export function resumeDraft(whenClosed) {
  const draft = !tuning && latestDraft("surface:");
  if (draft) open(draft.editing, whenClosed);
}

function noteDraft() {
  keepDraft(draftName(editing), JSON.stringify(typed()) === untouched ? null : { ...typed(), editing });
}

function showError(error) {
  showRefusal(byId("surface-error"), error, error?.field === "name" ? byId("surface-name") : tuning.inputFor(error?.field?.split(".") ?? []));
}

function close(name) {
  form.hidden = true;
  keepDraft(draftName(editing), null);
  return onClose(name);
}

// A PUT replaces, so a new surface would silently take the place of its namesake.
async function requireUnused(name) {
  if (!name) throw Object.assign(new Error("Name: must be more than spaces."), { field: "name" });
  const { items } = await call("GET", "admin/surfaces");
  if (items.some((surface) => surface.name === name)) {
    throw Object.assign(new Error(`${name} exists already. Edit it, or choose another name.`), { field: "name" });
  }
}

// Tells what the surface has become. Having been told, the operator may save over that.
async function explainConflict(name) {
  const { items } = await call("GET", "admin/surfaces");
  const current = items.find((surface) => surface.name === name);
  editing = current ?? { name };
  untouched = null;
  noteDraft();
  const change = current ? `changed ${name} while you were editing. It now has: ${describeTuning(current).join("; ") || "no settings"}` : `deleted ${name} while you were editing`;
  throw new Error(`Not saved: someone else ${change}. Your draft is still here. Save again to put it in place of that, or Cancel to drop it.`);
}

function showWarnings(name, warnings) {
  const list = byId("surface-warnings");
  list.replaceChildren(...warnings.map((text) => element("li", { className: "notice warning" }, `${name} was saved, with a warning. ${plainWarning(text)}`)));
  if (warnings.length) list.scrollIntoView({ block: "center" });
}

whenEdited(form, noteDraft);

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (saving) return;
  saving = true;
  const name = editing?.name ?? byId("surface-name").value.trim();
  try {
    if (!editing) await requireUnused(name);
    const request = call("PUT", `admin/surfaces/${segment(name)}`, { body: tuning.read(), etag: editing?.etag });
    const { warnings = [] } = await request.catch((error) => (error.status === 412 ? explainConflict(name) : Promise.reject(error)));
    toast(`${name} was saved. It applies from the next request.`);
    close(name).then(() => showWarnings(name, warnings));
  } catch (error) {
    showError(error);
  } finally {
    saving = false;
  }
});

byId("cancel-surface").addEventListener("click", () => close(editing?.name ?? null));
