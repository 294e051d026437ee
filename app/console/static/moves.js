// What a change of likes did to the list. `before` holds the ids of the venues that were listed, in order.

import { counted, element } from "./dom.js";

export function moveTag(before, venue, at) {
  const was = before.indexOf(venue);
  if (was === at) return null;
  if (was < 0) return element("span", { className: "tag move up" }, "↑ Came in");
  return element("span", { className: `tag move ${was > at ? "up" : "down"}` }, `${was > at ? "↑" : "↓"} Was ${was + 1}`);
}

export function describeMoves(before, after) {
  const entered = after.filter((venue) => !before.includes(venue)).length;
  const rose = after.filter((venue, at) => before.indexOf(venue) > at).length;
  const changes = [entered && `${counted(entered, "venue")} came into the list`, rose && `${counted(rose, "venue")} moved up`].filter(Boolean);
  return changes.length ? `${changes.join(", and ")}.` : "This list did not change.";
}
