// One recommended venue, as a row of the list.

import { bar, element, keyed, onSingleClick, percent } from "./dom.js";
import { typeBeyondCategories } from "./place-types.js";

// A venue may have 200.
const ATTRIBUTES_SHOWN = 8;
// OpenStreetMap's addresses, references and mappers' notes would otherwise take all of those places.
const BOOKKEEPING = /^(addr|building|check_date|contact|email|fhrs|phone|ref|roof|source|survey|website|wikidata|wikipedia)(:|$)|:wiki/;

const distance = (km) => (km < 1 ? `${Math.round(km * 1000)} m` : `${km.toFixed(1)} km`);
// An arrival carries its venue's offset, so its text is already the local clock.
const clock = (time) => time.slice(11, 16);

// Names and values are shown as stored, since that is how a filter must spell them.
function attributeList(attributes) {
  const names = Object.keys(attributes ?? {});
  const line = (name) => element("li", {}, `${name}: ${[attributes[name]].flat().join(", ")}`);
  const list = (some) => element("ul", { className: "attributes" }, some.map(line));
  const first = names.filter((name) => !BOOKKEEPING.test(name)).slice(0, ATTRIBUTES_SHOWN);
  const rest = names.filter((name) => !first.includes(name));
  return [
    first.length > 0 && list(first),
    rest.length > 0 && element("details", { className: "muted" }, element("summary", {}, `${rest.length} more`), list(rest)),
  ];
}

function boostTag({ boosted, boost_factor: factor }) {
  if (!boosted || factor === 1) return null;
  const title = `The boosts of this surface multiply its weight by ${Number(factor.toPrecision(3))}`;
  return element("span", { className: `tag ${factor < 1 ? "lowered" : "boosted"}`, title }, factor < 1 ? "Lowered" : "Boosted");
}

export function itemRow(item, { rank, best, scoreMeans, forWeeks, saved, move, onCheckIn, onSimilar, onSave, onHide }) {
  const name = item.name ?? item.venue;
  const facts = [
    item.arrival && `${clock(item.arrival)} to ${clock(item.departure)}`,
    item.categories.join(", "),
    typeBeyondCategories(item),
    item.distance_km !== null && distance(item.distance_km),
    !item.visited && "New",
    // Whether it is open at this minute says nothing of the weeks to come.
    !forWeeks && item.open !== null && (item.open ? "Open" : "Closed"),
  ];
  const familiarity = item.visited ? "known" : "new";
  const row = element(
    "li",
    {},
    element("span", { className: `rank ${familiarity}` }, `${rank}`),
    element(
      "div",
      { className: "title" },
      element("h3", {}, name),
      element("span", { className: "tag" }, item.kind),
      boostTag(item),
      move,
    ),
    element("div", { className: "chance", title: scoreMeans }, percent(item.score), bar(item.score / best, familiarity)),
    element(
      "div",
      { className: "about" },
      element("p", { className: "muted" }, facts.filter(Boolean).join(" · ")),
      item.description && element("p", { className: "description" }, item.description),
      attributeList(item.attributes),
    ),
    element(
      "div",
      { className: "foot" },
      element("ul", { className: "reasons" }, item.reasons.map(({ text }) => element("li", {}, text))),
      element(
        "div",
        { className: "actions" },
        element("button", { className: "similar", ariaLabel: `Similar to ${name}`, onclick: onSingleClick(onSimilar) }, "Similar"),
        element("button", { ariaLabel: `Save ${name}`, ariaPressed: saved, onclick: onSingleClick(onSave) }, saved ? "Saved" : "Save"),
        element("button", { ariaLabel: `Hide ${name}`, onclick: onSingleClick(onHide) }, "Hide"),
        element("button", { ariaLabel: `Check in at ${name}`, onclick: onSingleClick(onCheckIn) }, "Check in"),
      ),
    ),
  );
  return keyed(item.venue, row);
}
