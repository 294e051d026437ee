// The clock that Explore shows, which is that of the position.

import { call } from "./api.js";

let last = {};

export async function zoneAt({ lat, lon }, signal) {
  if (last.lat !== lat || last.lon !== lon) last = { lat, lon, zone: await call("GET", "time-zone", { query: { lat, lon }, signal }) };
  return last.zone;
}

export function timeText(time, timeZone) {
  const format = { weekday: "short", day: "numeric", month: "short", year: "numeric", hour: "2-digit", minute: "2-digit", timeZone };
  return time.toLocaleString("en-GB", format);
}
