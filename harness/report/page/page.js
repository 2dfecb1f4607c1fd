// The table: sorting, filtering, paging, and a row's details.

const PAGE_ROWS = 200;
const byId = (id) => document.getElementById(id);
const { results, curves, remedies } = JSON.parse(byId("data").textContent);
const collator = new Intl.Collator("en", { numeric: true });

const digits = (value) => String(Number(value.toPrecision(3)));
const duration = (ms) => (ms < 1 ? `${digits(ms * 1e3)} µs` : `${digits(ms)} ms`);
const times = (ratio) => `${ratio < 0.1 ? digits(ratio) : ratio.toFixed(2)}x`;
const percent = (share) => `${Math.round(share * 100)}%`;
const mebibytes = (bytes) => `${digits(bytes / 2 ** 20)} MiB`;

for (const result of results) {
  result.notes = [result.reason, result.findings].filter(Boolean).join(" ") || undefined;
  result.words = [result.problem, result.sweep, result.solution, result.status, result.notes].join(" ").toLowerCase();
}

const columns = [
  { key: "problem", title: "Problem" },
  { key: "sweep", title: "Sweep" },
  { key: "solution", title: "Solution" },
  { key: "status", title: "Status", show: (status) => make("span", { class: `status ${status}` }, status) },
  { key: "ref_ms", title: "Reference", number: true, show: duration },
  { key: "new_ms", title: "Time", number: true, show: duration },
  { key: "speedup", title: "Speedup (95% interval)", number: true, show: (speedup, r) => [
    make("b", {}, times(speedup)),
    make("span", { class: "quiet" }, ` ${digits(r.speedup_low)}–${digits(r.speedup_high)}`),
    intervalBar(r),
  ] },
  { key: "speedup_compile", title: "vs compile", number: true, show: times },
  { key: "speedup_tf32", title: "vs TF32", number: true, show: times },
  { key: "limit_share", title: "Of the limit", number: true,
    show: (share, r) => [make("span", { class: "quiet" }, `${r.limit_bound} `), percent(share), shareBar(share)] },
  { key: "notes", title: "Notes", show: (notes) => (notes.length > 90 ? `${notes.slice(0, 90)}…` : notes) },
].filter(({ key }) => results.some((result) => result[key] !== undefined));

const FIGURES = {
  max_abs_error: ["largest error", String],
  ref_host_ms: ["reference's host time", duration],
  new_host_ms: ["host time", duration],
  kernel_ms: ["kernel time", duration],
  own_kernel_share: ["in its own kernels", percent],
  limit_ms: ["limit", duration],
  ref_peak_bytes: ["reference's peak memory", mebibytes],
  new_peak_bytes: ["peak memory", mebibytes],
  samples: ["samples", String],
  timer: ["timer", String],
  build: ["build", String],
  device: ["device", String],
};

function details(result) {
  const section = (title, content) => (content ? [make("h3", {}, title), content].flat() : []);
  const figures = Object.entries(FIGURES).filter(([key]) => result[key] !== undefined)
    .map(([key, [label, show]]) => `${label}: ${show(result[key])}`);
  const findings = result.seen && Object.entries(result.seen).map(([code, seen]) =>
    make("p", {}, make("b", {}, code), `: ${seen}. `, make("span", { class: "quiet" }, remedies[code])));
  const kernels = result.kernels && make("table", {}, result.kernels.map((kernel) => make("tr", {},
    make("td", { class: "number" }, duration(kernel.total_ms)),
    make("td", { class: "number" }, `${kernel.launches} launched`),
    make("td", { class: "number" }, kernel.own ? "own" : "PyTorch's"),
    make("td", {}, kernel.name))));
  return make("tr", { class: "detail" }, make("td", { colspan: columns.length },
    section("Reason", result.reason && make("pre", {}, [result.reason, result.detail].filter(Boolean).join("\n"))),
    section("Findings", findings),
    section("Figures", figures.join(" · ")),
    section("Kernels", kernels),
    section("Log", result.log && make("pre", {}, result.log))));
}

function resultRow(result) {
  const cells = columns.map(({ key, number, show = String }) =>
    make("td", number ? { class: "number" } : {}, result[key] === undefined ? "" : show(result[key], result)));
  const row = make("tr", { class: "result", tabindex: 0 }, cells);
  row.onclick = () => (row.nextSibling?.className === "detail" ? row.nextSibling.remove() : row.after(details(result)));
  row.onkeydown = (event) => event.key === "Enter" && row.click();
  return row;
}

let page = 0;

function draw(wantedPage = 0) {
  const words = byId("filter").value.toLowerCase().split(/\s+/);
  const status = byId("status").value;
  const shown = results.filter((r) => (!status || r.status === status) && words.every((word) => r.words.includes(word)));
  page = wantedPage;
  const [start, stop] = [page * PAGE_ROWS, Math.min((page + 1) * PAGE_ROWS, shown.length)];
  byId("results").tBodies[0].replaceChildren(...shown.slice(start, stop).map(resultRow));
  byId("count").textContent = shown.length ? `${start + 1}–${stop} of ${shown.length}` : "nothing matches";
  byId("previous").disabled = page === 0;
  byId("next").disabled = stop === shown.length;
}

function sortBy({ key, number }, header) {
  const now = header.getAttribute("aria-sort");
  const descending = now ? now === "ascending" : number;
  for (const other of header.parentNode.children) other.removeAttribute("aria-sort");
  header.setAttribute("aria-sort", descending ? "descending" : "ascending");
  const order = (a, b) => (number ? a - b : collator.compare(a, b)) * (descending ? -1 : 1);
  // Rows with no value go last, whichever way the rest are ordered.
  results.sort(({ [key]: a }, { [key]: b }) =>
    (a === undefined || b === undefined ? (a === undefined) - (b === undefined) : order(a, b)));
  draw();
}

for (const column of columns) {
  const header = make("th", column.number ? { class: "number" } : {}, make("button", {}, column.title));
  header.onclick = () => sortBy(column, header);
  byId("results").tHead.rows[0].append(header);
}
const options = (values) => [...new Set(values)].map((value) => make("option", { value }, value));
byId("status").append(...options(results.map((result) => result.status).sort()));
byId("filter").oninput = byId("status").onchange = () => draw();
byId("previous").onclick = () => draw(page - 1);
byId("next").onclick = () => draw(page + 1);
draw();

byId("curve").append(fastPChart(curves));
const swept = results.filter((result) => result.sweep && result.speedup);
if (swept.length) {
  byId("sweep").hidden = false;
  byId("sweep").append(make("div"));
  byId("swept").append(...options(swept.map((result) => result.problem)));
  byId("swept").onchange = () =>
    byId("sweep").lastChild.replaceWith(sweepChart(swept.filter((r) => r.problem === byId("swept").value)));
  byId("swept").onchange();
}
