// The first view: one user's answers, as the time, the place and the filters change.

import { describeArm, describeScore, describeSearch, describeSource, describeUser, whyEmpty } from "./answer-words.js";
import { call, segment } from "./api.js";
import { byId, element, notePlace, replaceRows, showText, toast, toastWithUndo } from "./dom.js";
import { itemRow } from "./items.js";
import { LikesPanel } from "./likes.js";
import { VenueMap } from "./map.js";
import { isSaved, loadMarks, showHidden, timeAfterLastMark } from "./marks.js";
import { describeMoves, moveTag } from "./moves.js";
import { fetchUser } from "./profiles.js";
import { clearFilters, daysAsked, fitAnswerToSurface, loadSurfaces, restoreSettings, settings, showFilterCount, showFilterError } from "./question.js";
import { firstUser, loadUsers, suggestUsers, userAfter } from "./users.js";
import { busiestSpot, byDay, VISITOR } from "./visitor.js";

const STEP_MS = 30 * 60_000;
const DAY_MS = 86_400_000;
const WEEK_MS = 7 * DAY_MS;
const TYPING_MS = 200;
const DONE = { save: "saved", unsave: "unsaved", hide: "hid", unhide: "unhid" };
const TRAIL = 8;
const CATALOGUE_PAGES = 6;

let map, likes, asking, loading, pause;
let firstVenue = null;
let centre = null;
// The user being shown: their id, their summary, their newest venues, their saves and hides, and the time at which the slider starts.
let shown = null;
// The id of the user who was asked for last. They become `shown` once they are loaded.
let chosen = null;
let position = null;
// The id of the venue that the listed venues are similar to, if any.
let similarTo = null;
let acting = false;

const isPublic = (venue) => venue.active && !venue.private;
const listed = () => [...byId("items").children].map((row) => row.dataset.key);

// The visitor starts in the centre. Anyone else is asked about as their app would ask, and similar venues are near their example.
function askedPosition() {
  if (position) return position;
  return shown.id === VISITOR && !shown.trail.length && !similarTo ? centre : null;
}

function askedTime() {
  const steps = byId("when").valueAsNumber;
  return new Date(steps ? (Math.floor(shown.start / STEP_MS) + steps) * STEP_MS : shown.start);
}

function fail(error) {
  if (error.name === "AbortError") return;
  for (const id of ["items", "warnings"]) byId(id).replaceChildren();
  map.showAnswer([]);
  for (const id of ["answer-arm", "answer-empty", "answer-error", "moved", "score-means", "source", "understood"]) showText(byId(id), null);
  showFilterError(error.field === "filter" ? error : null);
  if (error.field === "filter") return;
  showText(byId("answer-error"), error.message);
  byId("answer-error").append(" ", element("button", { onclick: showExplore }, "Try again"));
}

// The address holds the whole question, so that a reload, a shared link and the browser's Back all work.
function address() {
  const pairs = new URLSearchParams([["user", shown.id], ["time", askedTime().toISOString()], ...settings(), ...Object.entries(position ?? {})]);
  // Empty means none, and absent means the first surface.
  pairs.set("surface", byId("surface").value);
  if (!byId("list").checked) pairs.set("answer", byId("plan").checked ? "plan" : "weeks");
  if (similarTo) pairs.set("similar", similarTo);
  return `#explore?${pairs}`;
}

export async function showExplore() {
  map ??= setUp();
  const given = new URLSearchParams(location.hash.replace(/^[^?]*/, ""));
  try {
    await Promise.all([loadSurfaces(), firstVenue || loadCatalogue()]);
    restoreSettings(given);
    similarTo = given.get("similar");
    await loadUser(given.get("user") || byId("user").value || firstUser(), !shown);
    position = given.has("lat") ? { lat: Number(given.get("lat")), lon: Number(given.get("lon")) } : null;
    moveSliderTo(Date.parse(given.get("time")));
    await ask(true);
  } catch (error) {
    fail(error);
  }
}

function moveSliderTo(time) {
  if (Number.isNaN(time)) return;
  byId("when").value = Math.round(time / STEP_MS) - Math.floor(shown.start / STEP_MS);
  if (askedTime().getTime() === time) return;
  // The slider cannot reach that time, so it starts there instead.
  shown.start = time;
  byId("when").value = 0;
}

async function loadCatalogue() {
  const [venues] = await Promise.all([call("GET", "venues", { query: { limit: 1000 } }), loadUsers(), likes.load()]);
  firstVenue = venues.items[0];
  centre = busiestSpot(venues.items.filter(isPublic));
  byId("explore-first-steps").hidden = Boolean(firstVenue);
  // The rest are only scenery: nothing waits for them, and a failure loses nothing.
  drawCatalogue(venues, CATALOGUE_PAGES).catch(() => {});
}

async function drawCatalogue(page, pagesLeft) {
  map.addToCatalogue(page.items.filter(isPublic));
  if (page.next && pagesLeft > 1) await drawCatalogue(await call("GET", "venues", { query: { limit: 1000, cursor: page.next } }), pagesLeft - 1);
}

async function loadUser(id, resetTime) {
  byId("user").value = chosen = id;
  if (id !== shown?.id) byId("items").ariaBusy = true;
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const [{ items }, marks] = await Promise.all([call("GET", "checkins", { query: { user: id, limit: TRAIL }, signal }), loadMarks(id, signal)]);
  const [stored, ...trail] = await Promise.all([fetchUser(id, signal), ...items.map(({ venue }) => call("GET", `venues/${segment(venue)}`, { signal }))]);
  // For an old data set, the week to explore is the one after the user's last check-in.
  const last = items.length ? Date.parse(items[0].time) + 1 : Date.now();
  const start = Date.now() - last > WEEK_MS ? last : Math.max(Date.now(), last);
  if (shown?.id !== id) position = null;
  if (resetTime) byId("when").value = 2;
  shown = { id, stored, trail, marks, start, zone: (trail[0] ?? firstVenue)?.timezone ?? "UTC" };
  if (resetTime && id === VISITOR && !trail.length) moveSliderTo(byDay(askedTime(), shown.zone));
  byId("about-user").textContent = describeUser(shown);
  likes.show(id, stored);
  map.showTrail(trail);
}

function timeText(time) {
  const format = { weekday: "short", day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZone: shown.zone };
  return time.toLocaleString("en-GB", format);
}

function showTime() {
  byId("when").ariaValueText = byId("when-text").value = timeText(askedTime());
  byId("when-text").title = shown.zone;
}

function request() {
  const query = new URLSearchParams([...settings(), ...Object.entries({ user: shown.id, time: askedTime().toISOString(), include: "attributes", log: false, ...askedPosition() })]);
  if (byId("plan").checked && !similarTo) {
    query.set("stops", 5);
    return { path: "itineraries", query };
  }
  if (!similarTo && daysAsked()) {
    query.set("within_days", daysAsked());
    // A surface for going out now would drop whatever happens to be closed at this minute.
    if (!query.has("open")) query.set("open", false);
  }
  if (!similarTo) return { path: "recommendations", query };
  // A venue's page is another place in an app than the list or the search that led to it.
  query.delete("surface");
  query.delete("q");
  query.set("venue", similarTo);
  return { path: "recommendations/similar", query };
}

// Given the venues that were listed `before`, it marks those that have moved.
async function ask(reframe = false, before = null) {
  asking?.abort();
  if (byId("explore").hidden) return;
  const { signal } = (asking = new AbortController());
  showQuestion();
  const { path, query } = request();
  const [answer, example] = await Promise.all([call("GET", path, { query, signal }), similarTo && call("GET", `venues/${segment(similarTo)}`, { signal })]);
  signal.throwIfAborted();
  const items = answer.items ?? answer.stops;
  const here = askedPosition() ?? shown.trail[0] ?? shown.stored?.home;
  showList(answer, items, query.get("user"), query.get("within_days"), before);
  byId("similar-title").textContent = example ? `Similar to ${example.name ?? example.id}` : "";
  map.showPosition(here);
  map.showAnswer(items, answer.stops && [here].filter(Boolean));
  if (example) map.showExample(example);
  map.frame([example ?? here, ...items].filter(Boolean), reframe && items.length > 0);
}

function showQuestion() {
  fitAnswerToSurface();
  showTime();
  showFilterCount();
  history.replaceState(null, "", address());
  document.querySelector("#tabs a[href^='#explore']").href = address();
  byId("similar").hidden = !similarTo;
  byId("search-row").hidden = byId("answer-form").hidden = Boolean(similarTo);
  byId("reset-position").hidden = !position;
}

function showList(answer, items, user, days, before) {
  const best = Math.max(...items.map((item) => item.score));
  const scoreMeans = describeScore(answer, days);
  const rows = items.map((item, at) => {
    const saved = isSaved(shown.marks, item.venue);
    return itemRow(item, {
      rank: at + 1,
      best,
      scoreMeans,
      forWeeks: Boolean(days),
      saved,
      move: before && moveTag(before, item.venue, at),
      onCheckIn: () => act(user, () => checkIn(user, item)),
      onSimilar: () => showSimilar(item.venue),
      onSave: () => act(user, () => mark(user, item, saved ? "unsave" : "save")),
      onHide: () => act(user, () => mark(user, item, "hide")),
    });
  });
  rows.forEach((row, at) => ["mouseenter", "focusin"].forEach((event) => row.addEventListener(event, () => map.point(at))));
  replaceRows(byId("items"), rows);
  byId("items").ariaBusy = user !== chosen;
  showText(byId("score-means"), items.length ? scoreMeans : null);
  showHidden(shown.marks, (item) => act(user, () => mark(user, item, "unhide")));
  byId("warnings").replaceChildren(...answer.warnings.map((text) => element("li", { className: "notice warning" }, text)));
  showFilterError(null);
  showText(byId("answer-error"), null);
  showText(byId("moved"), null);
  showText(byId("understood"), describeSearch(answer));
  showText(byId("answer-arm"), describeArm(answer, user));
  showText(byId("answer-empty"), items.length || !firstVenue ? null : whyEmpty(answer));
  showText(byId("source"), items.length ? describeSource(answer) : null);
}

// Gives a sentence about what moved, or null if the answer failed or another question took its place.
async function showMoves() {
  const before = listed();
  try {
    await ask(false, before);
    return describeMoves(before, listed());
  } catch (error) {
    fail(error);
    return null;
  }
}

async function showSimilar(venue) {
  if (venue === similarTo) return;
  similarTo = venue;
  history.pushState(null, "", address());
  await ask(true).catch(fail);
  byId("leave-similar").focus();
}

async function leaveSimilar() {
  const venue = similarTo;
  similarTo = null;
  history.pushState(null, "", address());
  await ask(true).catch(fail);
  const row = [...byId("items").children].find((each) => each.dataset.key === venue);
  (row?.querySelector(".similar") ?? byId("surface")).focus();
}

// One thing at a time, and nothing from a row that is left from the previous user's list.
async function act(user, action) {
  if (acting || user !== byId("user").value) return;
  acting = true;
  try {
    await action();
  } catch (error) {
    toast(error.message);
  } finally {
    acting = false;
  }
}

// Undoing erases the row, so that nothing is learnt from a slip.
async function store(path, body, text, reload) {
  // Unhiding may take its whole panel away, so the keyboard then goes to the list.
  if (!byId("items").contains(document.activeElement)) byId("items").lastElementChild?.querySelector("button").focus({ preventScroll: true });
  const returnToPlace = notePlace(byId("items"));
  const stored = await call("POST", path, { body });
  const undo = async () => {
    await call("DELETE", `${path}/${segment(stored.id)}`);
    toast("That was undone.");
    await reload().catch(fail);
  };
  toastWithUndo(text, undo, returnToPlace);
}

// A made-up visit must not count as a hit in the statistics, hence `log`.
async function checkIn(user, item) {
  const reload = () => loadUser(chosen, chosen !== shown.id).then(() => ask());
  const time = item.arrival ? new Date(item.arrival) : askedTime();
  if (time - Date.now() > DAY_MS) throw new Error("A check-in can be at most a day ahead. Move the time back first.");
  const text = `${user} checked in at ${item.name ?? item.venue} on ${timeText(time)}.`;
  await store("checkins", { user, venue: item.venue, time: time.toISOString(), log: false }, text, reload);
  if (user !== chosen) return;
  position = null;
  byId("when").value = 2;
  await reload().catch(fail);
}

async function mark(user, item, type) {
  const marked = shown;
  const reload = async () => {
    const current = shown;
    // A first event creates the user, which the panel of likes must know.
    [current.marks, current.stored] = await Promise.all([loadMarks(current.id), fetchUser(current.id)]);
    if (current === shown) likes.show(current.id, current.stored);
    await ask();
  };
  // An answer counts only the events up to its time, which for an old data set is long ago.
  const present = Date.now() - marked.start > WEEK_MS ? marked.start : Date.now();
  const time = Math.max(present, timeAfterLastMark(marked.marks, item.venue));
  const event = { user, venue: item.venue, type, time: new Date(time).toISOString() };
  await store("events", event, `${user} ${DONE[type]} ${item.name ?? item.venue}.`, reload);
  marked.start = Math.max(marked.start, time);
  await reload().catch(fail);
}

function setUp() {
  const askAgain = (reframe) => shown && ask(reframe).catch(fail);
  const askSoon = (wait, reframe) => {
    clearTimeout(pause);
    pause = setTimeout(askAgain, wait, reframe);
  };
  const showUser = (id) => id && loadUser(id, true).then(() => ask(true)).catch(fail);
  const moveTo = (place) => {
    position = place;
    askAgain(false);
  };
  likes = new LikesPanel({ onChange: showMoves, onVisitor: () => showUser(VISITOR) });
  byId("user-form").addEventListener("submit", (event) => event.preventDefault());
  byId("user").addEventListener("input", () => suggestUsers(byId("user").value));
  byId("user").addEventListener("change", () => showUser(byId("user").value));
  byId("another").addEventListener("click", () => showUser(userAfter(chosen)));
  byId("reset-position").addEventListener("click", () => moveTo(null));
  byId("when").addEventListener("input", () => {
    if (shown) showTime();
    askSoon(60, false);
  });
  byId("search").addEventListener("input", () => askSoon(TYPING_MS, true));
  byId("question").addEventListener("submit", (event) => {
    event.preventDefault();
    askSoon(0, true);
  });
  // Leaving the search box changes nothing, and a new list then would swallow the click that left it.
  byId("question").addEventListener("change", ({ target }) => target !== byId("search") && askSoon(0, true));
  byId("answer-form").addEventListener("change", () => askAgain(true));
  byId("clear-filters").addEventListener("click", () => {
    clearFilters();
    askAgain(true);
  });
  byId("leave-similar").addEventListener("click", leaveSimilar);
  byId("items").addEventListener("mouseleave", () => map.point(null));
  return new VenueMap(byId("map"), { onMove: moveTo, onPick: (at) => byId("items").children[at].querySelector("button").focus() });
}
