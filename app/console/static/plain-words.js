// The service's messages name the API's fields and routes. This puts them in the words and units of the page.

const LABELS = {
  name: "Name", surface: "Surface", goal: "Goal", window_hours: "Window", variants: "Variants", weight: "Weight", model: "Model version",
  rest_days: "Rest days", new_share: "New share", errands: "Errands", place_type: "Types", parameters: "Parameters", boosts: "Boosts",
  filter: "Filter", factor: "Factor", q: "Search", kind: "Kinds", mode: "Places", open: "Hours", diversity: "Categories",
  user: "User", prefix: "User", venue: "Venue", time: "When", lat: "Latitude", lon: "Longitude", promote: "Variant to promote",
};

// Each of these can be the reason that a list is empty.
const LIMITS = {
  kind: "choice of kinds", place_type: "choice of types", errands: "choice to leave out errands", category: "choice of categories",
  exclude_category: "list of excluded categories", exclude: "list of excluded venues", filter: "filter", q: "search",
  mode: "choice of new or known places", open: "choice of open places", bbox: "area", offset: "offset",
};

const REWORDINGS = [
  [/[:.]? ?(GET|POST|PUT|PATCH|DELETE) \/\S+ (lists|finds) them/g, ""],
  [/Store some with PUT \S+\}/, "Import some first"],
  [/: see \/docs/, ""],
  [/`radius_km` was ignored, .*/, "The surface's limit on distance was ignored, since no position is known. Click the map to give one."],
  [/Add categories, or drop `kind`/, "Add categories, or choose no kind"],
  [/The surface's rest_days is cut short by (\w+)/, "The surface's rest is cut short, since answers are not kept for that long ($1)"],
  [/`hide` rules out/, "this user has hidden"],
  [/`radius_km`/g, "the limit on distance from the position"],
];

const reworded = (text) => REWORDINGS.reduce((result, [pattern, words]) => result.replace(pattern, words), text);
const sentence = (text) => text.replace(/^./, (first) => first.toUpperCase()).replace(/[^.?]$/, "$&.");

// `query` is what the page asked. A limit that is not in it comes from the surface, where the operator must look for it.
export function plainWarning(text, query = new URLSearchParams()) {
  const owner = (name) => (query.has(name) ? (name === "filter" && query.has("surface") ? "your or the surface's" : "your") : "the surface's");
  return reworded(text).replace(/`(\w+)`/g, (_, name) => (name in LIMITS ? `${owner(name)} ${LIMITS[name]}` : (LABELS[name] ?? name)));
}

// Takes a field such as `variants.1.boosts.0.filter`.
function labelOf(field) {
  const [last, ...before] = field.split(".").filter((part) => !/^\d+$/.test(part)).reverse();
  if (before[0] === "boosts") return `Boost ${last}`;
  // A parameter with no control of its own is known by the name that the operator typed.
  if (before[0] === "parameters" && !["new_share", "errands", "place_type"].includes(last)) return `Parameter ${last}`;
  return LABELS[last];
}

export function plainError(message, field) {
  // The API takes a share, where the page takes a percentage.
  if (field === "holdout") return "Holdout: must be at least 0% and less than 100%.";
  const cause = reworded(field ? message.replace(`${field}: `, "") : message).replace(/`(\w+)`/g, (_, name) => LABELS[name] ?? name);
  const label = field && labelOf(field);
  return sentence(label ? `${label}: ${cause}` : cause.replace(/^(is|must|cannot) /, "it $&"));
}
