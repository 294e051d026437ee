// Which place types are worth offering as likes.

const OUTING_KINDS = ["food", "drink", "culture", "outdoors", "shop", "sport"];
// Liking what this share of the venues have would raise nearly all of them alike, and so move nothing.
const NEARLY_ALL = 0.8;

// Takes the catalogue's types, commonest first, and keeps their order.
export function likeable(types) {
  // The roots are the kinds, and so their counts add up to about the whole catalogue.
  const total = types.filter(({ parent }) => !parent).reduce((sum, { venues }) => sum + venues, 0);
  return types.filter(({ parent, errand, kind, venues }) => parent && !errand && OUTING_KINDS.includes(kind) && venues < NEARLY_ALL * total);
}

// A type that is little more than one of its children gives way to it: people say Indian, and not South Asian.
// The kinds take turns, or else a town's cuisines would leave no room for its parks and museums.
export function offered(types, count) {
  const distinct = types.filter(({ id, venues }) => !types.some((child) => child.parent === id && child.venues >= NEARLY_ALL * venues));
  const turns = [...Map.groupBy(distinct, ({ kind }) => kind).values()].flatMap((ofKind) => ofKind.map((type, turn) => ({ type, turn })));
  const chosen = new Set(turns.sort((one, other) => one.turn - other.turn).slice(0, count).map(({ type }) => type));
  return distinct.filter((type) => chosen.has(type));
}
