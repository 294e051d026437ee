// What the console calls a place type, and how it asks for them.

import { call } from "./api.js";
import { byId } from "./dom.js";

const NAMES = new Map(Object.entries(JSON.parse(byId("place-type-names").textContent)));

// An address may name a type by an alias or a merchant code, which is then shown as it was given.
export const typeName = (id) => NAMES.get(id) ?? id;

// The page is in English, so the names must not follow the browser's language.
export const fetchTypes = async (query = {}, signal = undefined) => (await call("GET", "place-types", { query: { ...query, lang: "en" }, signal })).items;

// Case, accents and underscores never matter in a category.
export const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase().replace(/[\s_]+/g, " ").trim();

const wordsOf = (text) => folded(text).split(/[^\p{L}\p{N}]+/u);

// Names a venue's most specific type, unless its categories or its kind say as much already.
export function typeBeyondCategories({ place_types: [type], categories, kind }) {
  if (!type || type === `group/${kind}`) return null;
  const said = new Set(categories.flatMap(wordsOf));
  return wordsOf(typeName(type)).every((word) => said.has(word)) ? null : typeName(type);
}
