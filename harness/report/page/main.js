// The address holds the filter, the order and the page. Controls change it, and `draw` follows it.

const PAGE_ROWS = 200;
const NO_FILTER = { q: "", status: "", show: "", cause: "" };

const results = JSON.parse(byId("data").textContent);
for (const result of results) {
  result.name = [result.problem, result.sweep, result.solution].join(" ");
  result.notes = [result.reason, result.findings && `[${result.findings}]`].filter(Boolean).join(" ") || undefined;
  result.words = [result.name, result.status, result.cause, result.notes].join(" ").toLowerCase();
}
const columns = COLUMNS.filter(({ key }) => results.some((result) => result[key] !== undefined));
const swept = groupBy(results.filter((result) => result.sweep && result.speedup), (result) => result.problem);

const state = () => ({ ...NO_FILTER, ...Object.fromEntries(new URLSearchParams(location.hash.slice(1))) });

function change(changes, { step = true } = {}) {
  const kept = Object.entries({ ...state(), page: "", ...changes }).filter(([, value]) => value);
  history[step ? "pushState" : "replaceState"](null, "", `#${new URLSearchParams(kept)}`);
  draw();
}

function matching({ q, status, show, cause }) {
  const words = q.toLowerCase().split(/\s+/);
  const outcomes = TOTALS[show]?.outcomes;
  return results.filter((r) => (!status || r.status === status) && (!cause || r.cause === cause) &&
    (!outcomes || outcomes.includes(r.outcome)) && words.every((word) => r.words.includes(word)));
}

function draw() {
  const now = state();
  const shown = sorted(matching(now), now.sort);
  const page = Math.max(1, Math.min(parseInt(now.page, 10) || 1, Math.ceil(shown.length / PAGE_ROWS)));
  const [start, stop] = [(page - 1) * PAGE_ROWS, Math.min(page * PAGE_ROWS, shown.length)];
  byId("results").tBodies[0].replaceChildren(...shown.slice(start, stop).flatMap((r) => resultRows(r, columns)));

  if (byId("filter").value !== now.q) byId("filter").value = now.q;
  byId("status").value = now.status;
  for (const button of document.querySelectorAll("[data-filter]")) {
    button.setAttribute("aria-pressed", now[button.dataset.filter] === button.dataset.value);
  }
  for (const header of byId("results").tHead.rows[0].cells) {
    const { key } = header.dataset;
    header.setAttribute("aria-sort", now.sort === key ? "ascending" : now.sort === `-${key}` ? "descending" : "none");
  }
  const chosen = [TOTALS[now.show]?.label, now.cause].filter(Boolean).map((label) => `${label}: `).join("");
  byId("count").textContent = chosen + (shown.length ? `${start + 1}–${stop} of ${shown.length}` : "nothing matches");
  byId("clear").disabled = Object.keys(NO_FILTER).every((name) => !now[name]);
  for (const [id, to, possible] of [["previous", page - 1, page > 1], ["next", page + 1, stop < shown.length]]) {
    Object.assign(byId(id), { hidden: shown.length <= PAGE_ROWS, disabled: !possible, onclick: () => change({ page: to }) });
  }
}

function drawCharts() {
  if (!byId("curve").hidden) drawFastP(byId("curve"), results);
  if (swept.size) drawSweep(byId("sweep"), swept.get(byId("swept").value));
}

byId("totals").append(...totalButtons(results, change));
byId("causes").append(...causeButtons(results, change));
byId("results").tHead.rows[0].append(...columns.map((column) => headerCell(column, state, change)));
byId("status").append(...options(results.map((result) => result.status).sort()));
byId("swept").append(...options(swept.keys()));
byId("failures").hidden = !results.some((result) => result.cause);
byId("curve").hidden = !results.some((result) => result.speedup);
byId("sweep").hidden = !swept.size;
byId("limit-key").hidden = !columns.some(({ key }) => key === "limit_share");

byId("filter").oninput = (event) => change({ q: event.target.value }, { step: false });
byId("status").onchange = (event) => change({ status: event.target.value });
byId("clear").onclick = () => change(NO_FILTER);
byId("swept").onchange = window.onresize = drawCharts;
window.onpopstate = draw;
draw();
drawCharts();
