// The controls that narrow an answer. An untouched control sends nothing, so that the surface's own value holds.

import { call } from "./api.js";
import { byId, element, showText } from "./dom.js";

const FIRST_SURFACE = "outing";
// Only the admin key may list surfaces. Any key may use them, and these exist from the start.
const BUILT_IN_SURFACES = ["outing", "discover"];

const form = byId("question");
let surfaces = BUILT_IN_SURFACES;

export async function loadSurfaceNames() {
  try {
    surfaces = (await call("GET", "admin/surfaces")).items.map((surface) => surface.name);
  } catch (error) {
    if (error.status !== 403) throw error;
  }
}

// As pairs of a name and a value, since `kind` repeats.
export const settings = () => [...new FormData(form)].map(([name, value]) => [name, value.trim()]).filter(([, value]) => value);

export function restoreSettings(address) {
  const surface = address.get("surface") ?? (surfaces.includes(FIRST_SURFACE) ? FIRST_SURFACE : "");
  const options = [...new Set([...surfaces, surface])].filter(Boolean).map((name) => new Option(name, name));
  byId("surface").replaceChildren(...options, new Option("None", ""));
  for (const control of form.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = address.getAll(control.name).includes(control.value);
    else control.value = address.get(control.name) ?? "";
  }
  byId("surface").value = surface;
}

export function clearFilters() {
  for (const control of byId("filters").querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = false;
    else control.value = "";
  }
}

// The panel may be folded away, and a list must never be narrowed unseen.
export function showFilterCount() {
  const count = settings().filter(([name]) => byId("filters").querySelector(`[name=${name}]`)).length;
  showText(byId("filter-count"), count ? `${count} set` : null);
}

function pointAtFault(message) {
  const [, position] = message.match(/at position (\d+)/) ?? [];
  if (!position) return "";
  // The server counts whole characters, and from one.
  const letters = [...byId("filter").value.trim()];
  const mark = element("mark", {}, letters[position - 1] ?? " ");
  return element("code", {}, letters.slice(0, position - 1).join(""), mark, letters.slice(position).join(""));
}

export function showFilterError(error) {
  const notice = byId("filter-error");
  byId("filter").ariaInvalid = Boolean(error);
  notice.hidden = !error;
  if (!error) return;
  byId("filters").open = true;
  notice.replaceChildren(error.message, pointAtFault(error.message));
  notice.scrollIntoView({ block: "nearest" });
}
