// The card of categories under Operate: those that were not understood, or those that the operator looks for.

import { call } from "./api.js";
import { CategoryRow, isUnknown } from "./category-row.js";
import { byId, onSingleClick, showText, whole } from "./dom.js";
import { folded } from "./place-types.js";

// A catalogue may have thousands of categories, and the other cards must stay within reach.
const FIRST_ROWS = 5;
const MORE_ROWS = 20;

// The categories by name, commonest first.
let categories = new Map();
// The names of those that have a row. A corrected one keeps its row, so that nothing moves and Undo stays at hand.
let listed = new Set();

const keyOf = (text) => folded(text).replaceAll(" ", "");

// Suggestions take the server a while, so this is read on coming to the view and is not polled.
export async function loadCategories() {
  try {
    await fetchCategories();
    listAfresh();
  } catch (error) {
    showText(byId("categories-error"), error.message);
  }
}

async function fetchCategories() {
  const { items } = await call("GET", "categories");
  categories = new Map(items.map((item) => [item.category, item]));
  showText(byId("categories-error"), null);
}

function unlisted() {
  const key = keyOf(byId("category-search").value);
  const rest = [...categories.values()].filter(({ category }) => !listed.has(category));
  if (!key) return rest.filter(isUnknown);
  // A rare category that is typed in full must not lie behind the common ones that contain it.
  const found = rest.filter(({ category }) => keyOf(category).includes(key));
  const isExact = ({ category }) => keyOf(category) === key;
  return [...found.filter(isExact), ...found.filter((item) => !isExact(item))];
}

function listAfresh() {
  listed = new Set();
  byId("categories").replaceChildren();
  addRows(FIRST_ROWS);
}

function addRows(count) {
  const items = unlisted().slice(0, count);
  const rows = items.map((item) => new CategoryRow(item, noteChange).node);
  for (const { category } of items) listed.add(category);
  byId("categories").append(...rows);
  showCounts();
  return rows;
}

function noteChange(item) {
  categories.set(item.category, item);
  showCounts();
}

function summary() {
  const unknown = [...categories.values()].filter(isUnknown).length;
  if (!categories.size) return "No venue has a category yet.";
  if (!unknown) return "Every category is understood.";
  return `Not understood: ${whole(unknown)} of ${whole(categories.size)}.`;
}

function showCounts() {
  const left = unlisted().length;
  showText(byId("categories-summary"), summary());
  showText(byId("categories-none"), keyOf(byId("category-search").value) && !listed.size ? "No category matches." : null);
  showText(byId("more-categories"), left ? `Show more (${whole(left)} left)` : null);
}

// Only the commonest unknown categories have suggestions, so each correction lets a later one have its own.
async function showMore() {
  await fetchCategories().catch((error) => showText(byId("categories-error"), error.message));
  const [first] = addRows(MORE_ROWS);
  // The row itself takes the keyboard, because a second Enter on its button would correct it unread.
  if (first) Object.assign(first, { tabIndex: -1 }).focus();
}

byId("category-search").addEventListener("input", listAfresh);
byId("more-categories").addEventListener("click", onSingleClick(showMore));
