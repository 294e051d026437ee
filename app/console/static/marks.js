// What a user has saved and hidden, read from their newest events.

import { call, segment } from "./api.js";
import { byId, counted, element, onSingleClick, replaceRows } from "./dom.js";

const EVENTS_READ = 1_000;
// Each name takes a request.
const HIDDEN_SHOWN = 20;
const SAME_MOMENT_MS = 1_000;

const latest = (events, venue, types) => events.find((event) => event.venue === venue && types.includes(event.type));

export async function loadMarks(user, signal) {
  const { items: events } = await call("GET", "events", { query: { user, limit: EVENTS_READ }, signal });
  const hides = events.filter((event) => event.type === "hide" && event === latest(events, event.venue, ["hide", "unhide"]));
  const venues = await Promise.all(hides.slice(0, HIDDEN_SHOWN).map(({ venue }) => call("GET", `venues/${segment(venue)}`, { signal })));
  return { events, hiddenCount: hides.length, hidden: venues.map(({ id, name }) => ({ venue: id, name })) };
}

export const isSaved = ({ events }, venue) => latest(events, venue, ["save", "unsave"])?.type === "save";

// The later of two marks stands, and a second one at the same time would be a duplicate.
export function timeAfterLastMark({ events }, venue) {
  const last = latest(events, venue, ["save", "unsave", "hide", "unhide"]);
  return last ? Date.parse(last.time) + 1 : 0;
}

// Marks of one venue at the time on show are a millisecond apart. This gives a time at which all of them count.
export function timeCountingMarks({ events }, time) {
  return Math.max(time, ...events.map((event) => Date.parse(event.time)).filter((each) => each < time + SAME_MOMENT_MS));
}

export function showHidden({ hidden, hiddenCount }, onUnhide) {
  const panel = byId("hidden-venues");
  const rows = hidden.map((item) => {
    const name = item.name ?? item.venue;
    const button = element("button", { ariaLabel: `Unhide ${name}`, onclick: onSingleClick(() => onUnhide(item)) }, "Unhide");
    return element("li", { className: "row spread" }, element("span", {}, name), button);
  });
  panel.hidden = !hiddenCount;
  panel.querySelector("summary").textContent = counted(hiddenCount, "hidden venue") + (hiddenCount > hidden.length ? `, the latest ${hidden.length} shown` : "");
  replaceRows(panel.querySelector("ul"), rows);
}
