// One recommended venue, as a row of the list.

import { bar, element, percent } from "./dom.js";

const distance = (km) => (km < 1 ? `${Math.round(km * 1000)} m` : `${km.toFixed(1)} km`);
// An arrival carries its venue's offset, so its text is already the local clock.
const clock = (time) => time.slice(11, 16);

export function itemRow(item, rank, best, onCheckIn) {
  const name = item.name ?? item.venue;
  const facts = [
    item.arrival && `${clock(item.arrival)} to ${clock(item.departure)}`,
    item.category,
    item.distance_km !== null && distance(item.distance_km),
    !item.visited && "New",
    item.open !== null && (item.open ? "Open" : "Closed"),
  ];
  const kind = item.visited ? "known" : "new";
  return element(
    "li",
    {},
    element("span", { className: `rank ${kind}` }, `${rank}`),
    element("div", {}, element("h3", {}, name), element("p", { className: "muted" }, facts.filter(Boolean).join(" · "))),
    element("div", { className: "chance", title: "Chance of being the next visit" }, percent(item.score), bar(item.score / best, kind)),
    element("button", { ariaLabel: `Check in at ${name}`, onclick: onCheckIn }, "Check in"),
    element("ul", { className: "reasons" }, item.reasons.map(({ text }) => element("li", {}, text))),
  );
}
