// One arm's lift over time, with its interval. It is drawn at its real width, so that the text never shrinks.

import { element, when } from "./dom.js";
import { range, signed } from "./experiment-words.js";

const HEIGHT = 220;
const MARGIN = { top: 10, right: 8, bottom: 40, left: 60 };
const TIME_LABEL_WIDTH = 110;
const DAY_MS = 86_400_000;

function shape(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter(Boolean));
  return node;
}

const valuesOf = ({ lift, interval }) => [lift, ...(interval ?? [])];

// Early intervals can be a hundred times the last, and would flatten it. So the axis covers zero and the latest
// estimate, and reaches at most that far again on each side for the earlier ones.
function liftTicks(points) {
  const latest = [0, ...valuesOf(points.at(-1))];
  const all = [0, ...points.flatMap(valuesOf)];
  const reach = Math.max(Math.max(...latest) - Math.min(...latest), 0.01);
  const low = Math.max(Math.min(...all), Math.min(...latest) - reach) - reach / 50;
  const high = Math.min(Math.max(...all), Math.max(...latest) + reach) + reach / 50;
  const rough = Math.max(high - low, 0.01) / 6;
  const step = [1, 2, 5, 10].map((each) => each * 10 ** Math.floor(Math.log10(rough))).find((each) => each >= rough);
  const first = Math.floor(low / step);
  return Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, at) => (first + at) * step);
}

function timeLabels(start, end, width) {
  const count = end > start ? Math.max(2, Math.min(5, Math.floor(width / TIME_LABEL_WIDTH))) : 1;
  const day = { day: "numeric", month: "short" };
  const clock = { hour: "2-digit", minute: "2-digit" };
  const format = end - start > 5 * DAY_MS ? day : end > start && end - start < 600_000 ? { timeStyle: "medium" } : { ...day, ...clock };
  return Array.from({ length: count }, (_, at) => {
    const time = count > 1 ? start + ((end - start) * at) / (count - 1) : start;
    const anchor = count > 1 && at === 0 ? "start" : count > 1 && at === count - 1 ? "end" : "middle";
    return { time, anchor, text: new Date(time).toLocaleString("en-GB", format) };
  });
}

function draw(points, ticks, width, description) {
  const inner = { width: width - MARGIN.left - MARGIN.right, height: HEIGHT - MARGIN.top - MARGIN.bottom };
  const last = points.at(-1);
  const start = points[0].time;
  const x = (time) => inner.width * (last.time > start ? (time - start) / (last.time - start) : 0.5);
  const y = (lift) => (inner.height * (ticks.at(-1) - lift)) / (ticks.at(-1) - ticks[0]);
  const trace = (some, value) => some.map((point) => `${x(point.time)},${y(value(point))}`).join(" ");
  const across = (lift, className) => shape("line", { class: className, x2: inner.width, y1: y(lift), y2: y(lift) });
  const bounded = points.filter(({ interval }) => interval);
  const digits = ticks[1] - ticks[0] < 0.009 ? 1 : 0;
  const parts = [
    ticks.flatMap((tick) => [across(tick, "grid"), shape("text", { x: -6, y: y(tick) + 4, "text-anchor": "end" }, signed(tick, digits))]),
    timeLabels(start, last.time, inner.width).map(({ time, anchor, text }) => shape("text", { x: x(time), y: inner.height + 18, "text-anchor": anchor }, text)),
    shape("text", { x: inner.width / 2, y: inner.height + 35, "text-anchor": "middle" }, "Time"),
    shape("text", { transform: `translate(${11 - MARGIN.left} ${inner.height / 2}) rotate(-90)`, "text-anchor": "middle" }, "Lift"),
    // A nested svg clips what runs off the axis.
    shape(
      "svg",
      inner,
      shape("polygon", { class: "band", points: `${trace(bounded, ({ interval }) => interval[1])} ${trace(bounded.toReversed(), ({ interval }) => interval[0])}` }),
      shape("polyline", { class: "lift", points: trace(points, ({ lift }) => lift) }),
    ),
    across(0, "zero"),
    // A single point makes neither a line nor a band.
    last.interval && shape("line", { class: "latest", x1: x(last.time), x2: x(last.time), y1: y(last.interval[0]), y2: y(last.interval[1]) }),
    shape("circle", { class: "latest", cx: x(last.time), cy: y(last.lift), r: 3 }),
  ];
  return shape("svg", { class: "plot", width, height: HEIGHT, role: "img", "aria-label": description }, shape("g", { transform: `translate(${MARGIN.left} ${MARGIN.top})` }, ...parts));
}

export function liftPlot({ name, control, points }, width) {
  const title = [element("strong", {}, name), ` against ${control}`];
  if (!points.length) return element("p", { className: "notice" }, title, ": nothing to plot yet. Users count once their window has closed.");
  const last = points.at(-1);
  const result = `${signed(last.lift)} (${last.interval ? range(last.interval) : "no interval yet"})`;
  const description = `Lift of ${name} against ${control}: from ${signed(points[0].lift)} on ${when(points[0].time)} to ${result} on ${when(last.time)}.`;
  const ticks = liftTicks(points);
  const clipped = points.flatMap(valuesOf).some((value) => value < ticks[0] || value > ticks.at(-1));
  return element(
    "figure",
    {},
    element("figcaption", {}, title, `: ${result}`),
    draw(points, ticks, width, description),
    clipped && element("p", { className: "muted" }, "Early estimates rest on few users, and run off the plot."),
  );
}
