// The controls that narrow an answer. An untouched control sends nothing, so that the surface's own value holds.

import { call } from "./api.js";
import { byId, element, showText } from "./dom.js";
import { TypeFilter } from "./type-filter.js";

const FIRST_SURFACE = "outing";
// Only the admin key may list surfaces. Any key may use them, and these exist from the start.
const BUILT_IN_SURFACES = [
  { name: "outing", parameters: {} },
  { name: "discover", parameters: { within_days: 30 } },
];
const USUAL_DAYS = 30;

const form = byId("question");
const types = new TypeFilter();
byId("place-types").append(types.node);
let surfaces = BUILT_IN_SURFACES;

export async function loadSurfaces() {
  try {
    surfaces = (await call("GET", "admin/surfaces")).items;
  } catch (error) {
    if (error.status !== 403) throw error;
  }
}

// As pairs of a name and a value, since `kind` and `place_type` repeat. A surface's name may end in a space.
export const settings = () => [...new FormData(form)].map(([name, value]) => [name, name === "surface" ? value : value.trim()]).filter(([, value]) => value);

const daysOfSurface = () => surfaces.find(({ name }) => name === byId("surface").value)?.parameters.within_days;

// Null unless the question is about the coming weeks.
export const daysAsked = () => (byId("weeks").checked ? (daysOfSurface() ?? USUAL_DAYS) : null);

// No request can take a surface's `within_days` away, so such a surface has no list for the next visit.
export function fitAnswerToSurface() {
  const nextVisit = byId("list");
  if (nextVisit.disabled && byId("weeks").checked) nextVisit.checked = true;
  nextVisit.disabled = Boolean(daysOfSurface());
  if (nextVisit.disabled && nextVisit.checked) byId("weeks").checked = true;
}

export function restoreSettings(address) {
  const names = surfaces.map(({ name }) => name);
  const surface = address.get("surface") ?? (names.includes(FIRST_SURFACE) ? FIRST_SURFACE : "");
  const options = [...new Set([...names, surface])].filter(Boolean).map((name) => new Option(name, name));
  byId("surface").replaceChildren(...options, new Option("None", ""));
  for (const control of form.querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = address.getAll(control.name).includes(control.value);
    else control.value = address.get(control.name) ?? "";
  }
  types.set(address.getAll("place_type"));
  types.load();
  byId("surface").value = surface;
  byId("list").disabled = false;
  byId(["plan", "weeks"].includes(address.get("answer")) ? address.get("answer") : "list").checked = true;
}

// Takes away the chosen surface, which the service no longer has.
export function dropSurface() {
  surfaces = surfaces.filter(({ name }) => name !== byId("surface").value);
  byId("surface").selectedOptions[0].remove();
  byId("surface").value = "";
}

export function clearFilters() {
  for (const control of byId("filters").querySelectorAll("[name]")) {
    if (control.type === "checkbox") control.checked = false;
    else control.value = "";
  }
  types.set([]);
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
