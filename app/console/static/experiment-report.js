// One experiment's results. Each part is changed in place, so that a refresh keeps the focus and the scroll.

import { byId, chips, counted, element, percent, redraw, showText, table, when, whole } from "./dom.js";
import { describeExperiment, describeVariant, range, signed, statusOf } from "./experiment-words.js";
import { liftPlot } from "./lift-plot.js";

const UNEVEN = "The arms' sizes do not match their shares, by more than chance explains. Something is losing users from an arm, so do not trust these results.";

let shown;

const mean = (value) => (value === null ? "–" : value.toLocaleString("en", { minimumSignificantDigits: 3, maximumSignificantDigits: 3 }));

// The summary beside it gives two digits, and rounds a half to even.
const roughly = (count) => Number(count.toLocaleString("en", { maximumSignificantDigits: 2, roundingMode: "halfEven", useGrouping: false }));

export function showReport(experiment) {
  shown = experiment;
  const { name, status, summary, verdict, users_needed: needed } = experiment;
  showText(byId("report-name"), name);
  showText(byId("report-status"), statusOf(experiment));
  byId("report-status").className = `tag ${status}`;
  showText(byId("report-about"), describeExperiment(experiment));
  // That is how the demo names its own.
  byId("report-simulated").hidden = !name.startsWith("simulated-");
  showText(byId("report-ratio"), experiment.sample_ratio_ok ? null : UNEVEN);
  showText(byId("report-warnings"), experiment.warnings?.join(" "));
  showText(byId("report-summary"), summary);
  byId("report-summary").classList.toggle("decided", verdict !== "undecided" && experiment.sample_ratio_ok);
  showText(byId("report-needed"), needed ? `A verdict ${status === "running" ? "needs" : "would have needed"} about ${counted(roughly(needed), "more user")}.` : null);
  showPlots();
  redraw(byId("lift-history").querySelector(".scroll"), curvesOf(experiment), historyTable);
  redraw(byId("arms"), experiment.arms, armsTable);
  redraw(byId("report-variants"), experiment.variants, (variants) => variants.map(variantRow));
  byId("listed-visits").hidden = !experiment.listed_visits;
  if (experiment.listed_visits) redraw(byId("listed-visits").querySelector("dl"), experiment.listed_visits, listedVisits);
}

// One for each arm but the control.
function curvesOf({ arms, history }) {
  return arms.slice(1).map(({ name }) => ({
    name,
    control: arms[0].name,
    points: history.map(({ time, arms: then }) => ({ time: Date.parse(time), ...then.find((arm) => arm.name === name) })).filter(({ lift }) => Number.isFinite(lift)),
  }));
}

function showPlots() {
  const width = byId("lift-plots").clientWidth;
  if (!width) return;
  const curves = curvesOf(shown);
  redraw(byId("lift-plots"), [width, curves], () => curves.map((curve) => liftPlot(curve, width)));
  byId("lift-history").hidden = !curves.some(({ points }) => points.length);
}

function historyTable(curves) {
  const rows = curves.flatMap(({ name, points }) => points.map(({ time, users, lift, interval }) => [name, when(time), signed(lift), range(interval), whole(users)]));
  return table(["Arm", "Time", "Lift", "95% interval", "Counted"], rows);
}

function armsTable(arms) {
  const rows = arms.map((arm, at) => [arm.name, at ? signed(arm.lift) : "Control", range(arm.interval), mean(arm.mean), mean(arm.adjusted_mean), whole(arm.users), whole(arm.entered), percent(arm.share)]);
  return table(["Arm", "Lift", "95% interval", "Mean", "Adjusted", "Counted", "Entered", "Share"], rows);
}

function variantRow(variant) {
  const changes = describeVariant(variant);
  return element("li", { className: "title" }, element("h3", {}, variant.name), chips(changes.length ? changes : ["changes nothing"]));
}

function listedVisits(visits) {
  const figures = { "Shown the list": mean(visits.shown), "Not shown it": mean(visits.not_shown), "Adjusted lift": signed(visits.lift), "95% interval": range(visits.interval) };
  return Object.entries(figures).map(([name, figure]) => element("div", {}, element("dt", {}, name), element("dd", {}, figure)));
}

addEventListener("resize", showPlots);
