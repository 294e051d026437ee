// The list of surfaces, under Operate.

import { call, segment } from "./api.js";
import { byId, counted, element, showText, toast } from "./dom.js";
import { editSurface } from "./surface-editor.js";

let listed = "";

export async function loadSurfaces() {
  const { items } = await call("GET", "admin/surfaces");
  // Redrawing would take the keyboard's focus away.
  if (listed === JSON.stringify(items)) return;
  listed = JSON.stringify(items);
  byId("surfaces").replaceChildren(...(items.length ? items.map(surfaceRow) : [element("li", { className: "notice" }, "No surfaces.")]));
}

function describe({ parameters, boosts, rest_days: restDays }) {
  return [
    ...Object.entries(parameters).map(([name, value]) => `${name}: ${[value].flat().join(", ")}`),
    ...boosts.map(({ filter, factor }) => `× ${factor} where ${filter}`),
    restDays && `rests ${counted(restDays, "day")}`,
  ].filter(Boolean);
}

// Leaves the keyboard on the surface that was edited, if it is listed.
async function returnTo(name) {
  await loadSurfaces().catch((error) => toast(error.message));
  const row = [...byId("surfaces").children].find((each) => each.dataset.name === name);
  (row?.querySelector("button") ?? byId("new-surface")).focus();
}

function surfaceRow(surface) {
  const { name } = surface;
  const remove = element("button", { ariaLabel: `Delete ${name}` }, "Delete");
  const row = element(
    "li",
    {},
    element("div", {}, element("h3", {}, name), element("ul", { className: "reasons" }, describe(surface).map((text) => element("li", {}, text)))),
    element(
      "div",
      { className: "row" },
      element("a", { href: `#explore?surface=${segment(name)}`, ariaLabel: `Try ${name}` }, "Try"),
      element("button", { ariaLabel: `Edit ${name}`, onclick: () => editSurface(surface, returnTo) }, "Edit"),
      remove,
    ),
  );
  remove.onclick = () => confirmDeletion(name, row, remove);
  row.dataset.name = name;
  return row;
}

// The question opens below the button, so that a double click cannot answer it.
function confirmDeletion(name, row, opener) {
  row.querySelector(".confirm")?.remove();
  const text = element("p", { role: "alert" }, `Delete ${name}? Requests that name it will be refused.`);
  const keep = element("button", {}, "Keep it");
  const confirm = element("button", { className: "danger" }, "Delete it");
  const question = element("div", { className: "confirm notice error row wrap" }, text, keep, confirm);
  keep.onclick = () => {
    question.remove();
    opener.focus();
  };
  confirm.onclick = async () => {
    confirm.disabled = true;
    try {
      await call("DELETE", `admin/surfaces/${segment(name)}`);
      toast(`${name} was deleted.`);
      await returnTo(null);
    } catch (error) {
      showText(text, error.message);
      confirm.disabled = false;
    }
  };
  row.append(question);
  keep.focus();
}

byId("new-surface").addEventListener("click", () => editSurface(null, returnTo));
