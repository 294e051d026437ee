// The figures of /admin/stats, under Operate.

import { bar, byId, element, percent, redraw, table, whole } from "./dom.js";

const NOT_MEASURED = "These lists do not predict the next visit.";

function rate({ hit_rate: share, predictions }) {
  if (!predictions) return ["Not measured", element("p", { className: "muted" }, NOT_MEASURED)];
  return share === null ? "No next check-in yet" : [bar(share, "known"), ` ${percent(share)}`];
}

const shareOrDash = (share) => (share === null ? "–" : percent(share));
const dayCells = (day) => [day.day, rate(day), whole(day.answers), whole(day.followed), day.model ?? "fallback"];

function surfaceCells(surface) {
  const credited = Object.entries(surface.credited).map(([type, count]) => element("div", {}, `${type}: ${whole(count)}`));
  return [
    surface.surface ?? element("em", {}, "No surface"),
    rate(surface),
    ...[surface.answers, surface.users, surface.followed, surface.hits].map(whole),
    credited.length ? credited : "–",
    shareOrDash(surface.new_share),
    whole(surface.venues_shown),
    shareOrDash(surface.coverage),
  ];
}

function showTable(id, headings, rows, cells) {
  const nothing = element("p", { className: "notice" }, "No answers logged yet. They appear once your app asks for lists.");
  redraw(byId(id), rows, () => (rows.length ? table(headings, rows.map(cells)) : nothing));
}

export function showStats({ venues, users, checkins, hit_rates: days, surfaces }) {
  const tiles = Object.entries({ Venues: venues, Users: users, "Check-ins": checkins });
  redraw(byId("counts"), tiles, () => tiles.map(([name, count]) => element("div", { className: "card" }, element("dt", {}, name), element("dd", {}, whole(count)))));
  byId("operate-first-steps").hidden = checkins > 0;
  showTable("hit-rates", ["Day", "Hit rate", "Answers", "Followed", "Version"], days, dayCells);
  showTable("surface-stats", ["Surface", "Hit rate", "Answers", "Users", "Followed", "Hits", "Credited", "New", "Venues", "Coverage"], surfaces, surfaceCells);
}
