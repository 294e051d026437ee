// The second view: data, surfaces, categories, training, model versions and the live hit rate, kept up to date.

import { call, explainToAdmin } from "./api.js";
import { loadCategories } from "./categories.js";
import { byId, showText } from "./dom.js";
import { showStats } from "./stats.js";
import { loadSurfaces } from "./surfaces.js";
import { loadJob } from "./training.js";
import { loadVersions } from "./versions.js";

const POLL_MS = 1_000;
// Statistics read whole tables, so the longer they take, the longer the wait before they are read again.
const STATS_MS = 5_000;
const STATS_REST = 30;

let timer;
let statsDue = 0;
let categoriesDue = false;

export function showOperate() {
  statsDue = 0;
  categoriesDue = true;
  refresh();
}

async function refresh() {
  clearTimeout(timer);
  if (byId("operate").hidden) return;
  try {
    if (!document.hidden) await load();
  } catch (error) {
    if (error.status === 403) byId("operate-cards").hidden = true;
    const stale = byId("operate-cards").hidden ? "" : " What you see may be out of date.";
    showText(byId("operate-error"), explainToAdmin(error) + stale);
    if (error.status === 403) return;
  }
  clearTimeout(timer);
  timer = setTimeout(refresh, POLL_MS);
}

async function load() {
  await loadJob();
  // The other cards do not wait for this one, which may be slow and shows its own failure.
  if (categoriesDue) loadCategories();
  categoriesDue = false;
  await loadVersions();
  await loadSurfaces();
  if (Date.now() >= statsDue) await loadStats();
  byId("operate-cards").hidden = false;
  showText(byId("operate-error"), null);
}

async function loadStats() {
  const started = Date.now();
  showStats(await call("GET", "admin/stats"));
  // One slow answer, as from a server that was frozen, must not stop the counts for long.
  statsDue = Date.now() + Math.min(Math.max(STATS_MS, STATS_REST * (Date.now() - started)), 60_000);
}
