// The visitor: the one user whom the console may make up, and where and when they start.

// The id is fixed, so that trying the console adds one user at most, and it is unlike any that an app would give.
export const VISITOR = "console-visitor";

// This is about a kilometre, which is the size of a town's centre.
const CELL_DEGREES = 0.01;
const HOUR_MS = 3_600_000;
const [FIRST_HOUR, NOON, LAST_HOUR] = [9, 12, 20];

// Gives `time`, or the next noon if it is night. A first list at night would hold the airport and whatever has no hours.
export function byDay(time, timeZone) {
  const hour = Number(time.toLocaleString("en-GB", { hour: "numeric", hourCycle: "h23", timeZone }));
  return time.getTime() + (hour < FIRST_HOUR || hour > LAST_HOUR ? ((NOON - hour + 24) % 24) * HOUR_MS : 0);
}

// Gives the middle of the cell with the most venues. The mean of a catalogue of two towns would be a field between them.
export function busiestSpot(venues) {
  const cells = Map.groupBy(venues, ({ lat, lon }) => `${Math.floor(lat / CELL_DEGREES)} ${Math.floor(lon / CELL_DEGREES)}`);
  const [busiest] = [...cells.values()].sort((one, other) => other.length - one.length);
  if (!busiest) return null;
  const mean = (axis) => Number((busiest.reduce((sum, venue) => sum + venue[axis], 0) / busiest.length).toFixed(5));
  return { lat: mean("lat"), lon: mean("lon") };
}
