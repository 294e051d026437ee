// The first view: one user's answers, as the time, the place and the filters change.

import { call, segment } from "./api.js";
import { byId, counted, element, showText, toast } from "./dom.js";
import { itemRow } from "./items.js";
import { VenueMap } from "./map.js";

const STEP_MS = 30 * 60_000;
const WEEK_MS = 7 * 86_400_000;
const TRAIL = 8;
const CATALOGUE_PAGES = 6;

let map, asking, loading, pause;
let suggestions = [];
let firstVenue = null;
// The user being shown: their id, their newest venues, and the time at which the slider starts.
let shown = null;
let position = null;

const chosen = (name) => document.querySelector(`input[name=${name}]:checked`).value;

function askedTime() {
  const steps = byId("when").valueAsNumber;
  return new Date(steps ? (Math.floor(shown.start / STEP_MS) + steps) * STEP_MS : shown.start);
}

function fail(error) {
  if (error.name === "AbortError") return;
  byId("items").replaceChildren();
  map.showAnswer([]);
  for (const id of ["answer-empty", "source"]) showText(byId(id), null);
  showText(byId("answer-error"), error.message);
  byId("answer-error").append(" ", element("button", { onclick: showExplore }, "Try again"));
}

export async function showExplore() {
  map ??= setUp();
  try {
    if (!firstVenue) await loadCatalogue();
    await loadUser(byId("user").value || suggestions[0] || "guest", !shown);
  } catch (error) {
    fail(error);
  }
}

async function loadCatalogue() {
  const [users, venues] = await Promise.all(["users", "venues"].map((path) => call("GET", path, { query: { limit: path === "users" ? 200 : 1000 } })));
  suggestions = users.items.sort((a, b) => b.checkins - a.checkins).map((user) => user.id);
  byId("users").replaceChildren(...suggestions.map((id) => element("option", { value: id })));
  firstVenue = venues.items[0];
  // The rest are only scenery: nothing waits for them, and a failure loses nothing.
  drawCatalogue(venues, CATALOGUE_PAGES).catch(() => {});
}

async function drawCatalogue(page, pagesLeft) {
  map.addToCatalogue(page.items.filter((venue) => venue.active));
  if (page.next && pagesLeft > 1) await drawCatalogue(await call("GET", "venues", { query: { limit: 1000, cursor: page.next } }), pagesLeft - 1);
}

async function loadUser(id, reframe) {
  byId("user").value = id;
  loading?.abort();
  const { signal } = (loading = new AbortController());
  const { items } = await call("GET", "checkins", { query: { user: id, limit: TRAIL }, signal });
  const paths = items.map((checkin) => `venues/${segment(checkin.venue)}`);
  const [summary, ...trail] = await Promise.all((items.length ? [`users/${segment(id)}`, ...paths] : []).map((path) => call("GET", path, { signal })));
  // For an old data set, the week to explore is the one after the user's last check-in.
  const last = items.length ? Date.parse(items[0].time) + 1 : Date.now();
  const start = Date.now() - last > WEEK_MS ? last : Math.max(Date.now(), last);
  if (shown?.id !== id) position = null;
  if (reframe) byId("when").value = 2;
  shown = { id, trail, start, zone: (trail[0] ?? firstVenue)?.timezone ?? "UTC" };
  byId("about-user").textContent = summary
    ? `${counted(summary.checkins, "check-in")} at ${counted(summary.venues, "venue")}, last at ${trail[0].name ?? trail[0].id}`
    : "No check-ins yet, so they get what is popular. Click the map to place them.";
  map.showTrail(trail);
  await ask(reframe);
}

function showTime() {
  const format = { weekday: "short", day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZone: shown.zone };
  byId("when").ariaValueText = byId("when-text").value = askedTime().toLocaleString("en-GB", format);
  byId("when-text").title = shown.zone;
}

async function ask(reframe = false) {
  showTime();
  asking?.abort();
  asking = new AbortController();
  const planning = chosen("answer") === "plan";
  const filters = { mode: chosen("mode"), open: byId("open").checked, diversity: byId("varied").checked ? 0.6 : 0, ...position };
  const query = { user: shown.id, time: askedTime().toISOString(), ...filters, ...(planning ? { stops: 5 } : { log: false }) };
  const answer = await call("GET", planning ? "itineraries" : "recommendations", { query, signal: asking.signal });
  const items = answer.items ?? answer.stops;
  const here = position ?? shown.trail[0];

  const best = Math.max(...items.map((item) => item.score));
  const rows = items.map((item, at) => itemRow(item, at + 1, best, () => checkIn(item)));
  rows.forEach((row, at) => ["mouseenter", "focusin"].forEach((event) => row.addEventListener(event, () => map.point(at))));
  byId("items").replaceChildren(...rows);
  showText(byId("answer-error"), null);
  showText(byId("answer-empty"), items.length ? null : firstVenue ? "No venue passes these filters here." : "There are no venues yet. Load some with cara import, or try cara demo.");
  showText(byId("source"), items.length ? (answer.source === "model" ? `Ranked by model ${answer.model}` : "Ranked by the fallback: own visits, popularity and distance") : null);
  byId("reset-position").hidden = !position;
  map.showPosition(here);
  map.showAnswer(items, planning && [here].filter(Boolean));
  map.frame([here, ...items].filter(Boolean), reframe);
}

async function checkIn(item) {
  const { id: user } = shown;
  const reload = () => loadUser(user, false).catch(fail);
  try {
    const time = new Date(Math.min(item.arrival ? Date.parse(item.arrival) : askedTime(), Date.now())).toISOString();
    const stored = await call("POST", "checkins", { body: { user, venue: item.venue, time } });
    const undo = () =>
      call("DELETE", `checkins/${segment(stored.id)}`).then(
        () => (toast("The check-in was removed."), reload()),
        (error) => toast(error.message),
      );
    const button = element("button", { onclick: undo }, "Undo");
    toast(`${user} checked in at ${item.name ?? item.venue}.`, button);
    button.focus({ preventScroll: true });
    position = null;
    byId("when").value = 2;
    await reload();
  } catch (error) {
    toast(error.message);
  }
}

function setUp() {
  const askAgain = (reframe) => shown && ask(reframe).catch(fail);
  const showUser = (id) => id && loadUser(id, true).catch(fail);
  const moveTo = (place) => {
    position = place;
    askAgain(false);
  };
  byId("user-form").addEventListener("submit", (event) => event.preventDefault());
  byId("user").addEventListener("change", () => showUser(byId("user").value));
  byId("another").addEventListener("click", () => showUser(suggestions[(suggestions.indexOf(shown?.id) + 1) % suggestions.length]));
  byId("reset-position").addEventListener("click", () => moveTo(null));
  byId("when").addEventListener("input", () => {
    if (shown) showTime();
    clearTimeout(pause);
    pause = setTimeout(askAgain, 60, false);
  });
  for (const input of byId("controls").querySelectorAll("[type=radio], [type=checkbox]")) {
    input.addEventListener("change", () => askAgain(input.type === "radio"));
  }
  byId("items").addEventListener("mouseleave", () => map.point(null));
  return new VenueMap(byId("map"), { onMove: moveTo, onPick: (at) => byId("items").children[at].querySelector("button").focus() });
}
