// What Explore says about an answer.

import { counted } from "./dom.js";
import { typeName } from "./place-types.js";
import { VISITOR } from "./visitor.js";

const quoted = (words) => `“${words.join(" ")}”`;

export function describeSearch({ understood }) {
  if (!understood) return null;
  const { words, place_types: types, corrected, ignored } = understood;
  const asTypes = types.length ? `, taken for the ${types.length > 1 ? "types" : "type"} ${types.map(typeName).join(", ")}` : "";
  const sentences = [
    ...Object.entries(corrected).map(([typed, meant]) => `Read “${typed}” as “${meant}”.`),
    words.length > 0 && `Searched for ${quoted(words)}${asTypes}.`,
    ignored.length > 0 && `Ignored ${quoted(ignored)}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

export function describeUser({ id, stored, trail }) {
  if (trail.length) return `${counted(stored.checkins, "check-in")} at ${counted(stored.venues, "venue")}, last at ${trail[0].name ?? trail[0].id}`;
  return `${id === VISITOR ? "A visitor with no check-ins" : "No check-ins yet"}. Click the map to place them.`;
}

export function describeSource({ source, model }) {
  if (source === "similar") return "Ranked by shared visitors, categories and attributes";
  return source === "model" ? `Ranked by model ${model}` : "Ranked by the starter model, which comes with CARA and needs no training";
}

export function describeScore({ source }, days) {
  if (source === "similar") return "Share of the likeness";
  if (!days) return "Chance of being the next visit";
  // Counting is not calibrated.
  return `${source === "model" ? "Chance" : "Rough chance"} of a visit within ${counted(Number(days), "day")}`;
}

export function describeDistances(example, position) {
  if (position) return "Distances are from the position on the map.";
  const from = `Distances are from ${example.name ?? example.id}`;
  return example.private ? `${from} only if this user has been there, since it is private.` : `${from}.`;
}

export function describeArm({ experiment, variant }, user) {
  if (!experiment) return null;
  return `In the experiment ${experiment}, ${user} ${variant === "holdout" ? "is in the holdout" : `gets the variant ${variant}`}.`;
}

export function whyEmpty({ variant, warnings }) {
  if (variant === "holdout") return "The list is empty on purpose: the holdout is shown nothing, to measure what people do without it. Try another user.";
  return warnings.length ? null : "No venue passes these filters here.";
}
