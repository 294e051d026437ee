// The second view: data, surfaces, training, model versions and the live hit rate.

import { call, explainToAdmin, segment } from "./api.js";
import { bar, byId, counted, element, showText, toast, when } from "./dom.js";
import { showStats } from "./stats.js";
import { loadSurfaces } from "./surfaces.js";

const POLL_MS = 1_000;
// Statistics read whole tables.
const STATS_MS = 30_000;

let timer, job;
let statsAt = 0;
let versionsShown = "";

export function showOperate() {
  statsAt = 0;
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  if (byId("operate").hidden) return;
  try {
    if (!document.hidden) await load();
    showText(byId("operate-error"), null);
  } catch (error) {
    showText(byId("operate-error"), explainToAdmin(error));
    if (error.status === 403) return;
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, POLL_MS);
}

async function load() {
  const jobs = await call("GET", "admin/jobs", { query: { limit: 1 } });
  const versions = await call("GET", "admin/models");
  await loadSurfaces();
  if (Date.now() - statsAt > STATS_MS) {
    showStats(await call("GET", "admin/stats"));
    statsAt = Date.now();
  }
  [job] = jobs.items;
  showJob();
  showVersions(versions.items);
  byId("operate-cards").hidden = false;
}

const act = (...request) => call(...request).then(refresh, (error) => toast(error.message));

function showJob() {
  const live = ["queued", "running"].includes(job?.status);
  byId("start-job").disabled = live;
  byId("cancel-job").hidden = byId("progress").hidden = !live;
  byId("progress").value = job?.progress ?? 0;
  showText(byId("job"), describeJob());
}

function describeJob() {
  if (!job) return "No training job has run yet.";
  if (job.status === "queued") return "Waiting for a worker.";
  if (job.status === "running") return `Running: ${job.stage}`;
  return `Last job ${job.status}, ${when(job.finished)}: ${job.reason ?? `version ${job.model} went live`}.`;
}

function showVersions(versions) {
  // Redrawing would take the keyboard's focus away.
  if (versionsShown === (versionsShown = JSON.stringify(versions))) return;
  const activeAt = versions.findIndex((version) => version.active);
  const rows = versions.map((version, at) => versionRow(version, activeAt >= 0 && at > activeAt ? "Roll back" : "Activate"));
  byId("versions").replaceChildren(...(rows.length ? rows : [element("li", { className: "notice" }, "No model yet: the fallback is answering.")]));
}

function versionRow({ version, model, created, active, metrics }, verb) {
  const figures = Object.entries({ [model]: metrics, ...metrics.baselines }).filter(([, each]) => "ndcg@10" in each);
  const activate = () => act("POST", `admin/models/${segment(version)}/activate`);
  return element(
    "li",
    {},
    element("div", {}, element("h3", {}, version), element("p", { className: "muted" }, when(created), metrics.checkins && ` · ${counted(metrics.checkins, "check-in")}`)),
    element(
      "div",
      { className: "figures" },
      figures.flatMap(([name, each], at) => [element("span", {}, name), bar(each["ndcg@10"], at ? "" : "known"), element("span", {}, each["ndcg@10"].toFixed(3))]),
    ),
    active ? element("strong", { className: "badge" }, "Live") : element("button", { onclick: activate, ariaLabel: `${verb}: ${version}` }, verb),
  );
}

byId("retrain").addEventListener("submit", (event) => {
  event.preventDefault();
  act("POST", "admin/retrain", { body: { model: byId("model").value, force: byId("force").checked } });
});
byId("cancel-job").addEventListener("click", () => act("DELETE", `admin/jobs/${segment(job.id)}`));
