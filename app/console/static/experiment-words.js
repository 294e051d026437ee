// How experiments and their figures are written, wherever they appear.

import { segment } from "./api.js";
import { counted, when } from "./dom.js";
import { describeTuning } from "./tuning.js";

const GOALS = { checkin: "check-ins", first_visit: "first visits" };

export const pathOf = (name) => `admin/experiments/${segment(name)}`;
export const addressOf = (name) => `#experiments?name=${encodeURIComponent(name)}`;
export const statusOf = ({ status }) => (status === "running" ? "Running" : "Stopped");

export function signed(lift, digits = 1) {
  if (lift === null) return "–";
  const size = Math.abs(100 * lift).toFixed(digits);
  return `${Number(size) ? (lift < 0 ? "−" : "+") : ""}${size}%`;
}

export const range = (interval) => (interval ? `${signed(interval[0])} to ${signed(interval[1])}` : "–");

export function describeExperiment({ surface, goal, window_hours: hours, started, stopped, promoted }) {
  return [
    surface ? `On ${surface}` : "On requests with no surface",
    `${GOALS[goal] ?? `${goal} events`} within ${counted(hours, "hour")}`,
    stopped ? `${when(started)} to ${when(stopped)}` : `since ${when(started)}`,
    promoted && `${promoted} was promoted`,
  ].filter(Boolean).join(" · ");
}

// What a variant changes. Empty boosts and a rest of zero are changes, unlike null.
export function describeVariant(variant) {
  return [variant.model && `model ${variant.model}`, ...describeTuning(variant), variant.boosts?.length === 0 && "no boosts", variant.rest_days === 0 && "no rest"].filter(Boolean);
}
