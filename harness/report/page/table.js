// The table of results: its columns, its rows and their order.

const collator = new Intl.Collator("en", { numeric: true });
const below = (...content) => make("span", { class: "below" }, content);

const COLUMNS = [
  { key: "name", title: "Solution", show: (_, r) => make("button", { class: "opener" },
    breakable(r.problem), r.sweep && ` [${r.sweep}]`, below(breakable(r.solution))) },
  { key: "status", title: "Status", show: (status, r) => make("b", { class: r.outcome }, status) },
  { key: "speedup", title: "Speedup", hint: "95% interval", number: true, show: (speedup, r) =>
    [make("b", { class: r.speedup_low > 1 ? "faster" : "" }, times(speedup)), " ", below(bounds(r))] },
  { key: "new_ms", title: "Time", hint: "reference's", number: true,
    show: (ms, r) => [duration(ms), " ", below(duration(r.ref_ms))] },
  { key: "speedup_compile", title: "vs compile", number: true, show: times },
  { key: "speedup_tf32", title: "vs TF32", number: true, show: times },
  { key: "limit_share", title: "Of the limit", hint: "bound by", number: true,
    show: (share, r) => [percent(share), " ", below(r.limit_bound)] },
  { key: "notes", title: "Reason and findings", show: (notes) => make("span", { class: "clamped" }, notes) },
];

// They stay open while the table is sorted or filtered.
const opened = new Set();

function resultRows(result, columns) {
  const cells = columns.map(({ key, title, number, show }) =>
    make("td", { class: number ? `${key} number` : key, "data-title": title },
      result[key] === undefined ? null : show(result[key], result)));
  const row = make("tr", { class: "result" }, cells);
  const opener = row.querySelector(".opener");
  opener.setAttribute("aria-expanded", opened.has(result));
  row.onclick = (event) => {
    if (!opener.contains(event.target) && !getSelection().isCollapsed) return; // Text is being selected.
    if (opened.delete(result)) {
      row.nextSibling.remove();
    } else {
      opened.add(result);
      row.after(details(result, columns.length));
    }
    opener.setAttribute("aria-expanded", opened.has(result));
  };
  return opened.has(result) ? [row, details(result, columns.length)] : [row];
}

// `sort` is a column's key, with a minus before it for descending order.
function sorted(results, sort) {
  const column = COLUMNS.find(({ key }) => sort === key || sort === `-${key}`);
  if (!column) return results;
  const { key, number } = column;
  const order = (a, b) => (number ? a - b : collator.compare(a, b)) * (sort === key ? 1 : -1);
  // Rows with no value go last, whichever way the rest are ordered.
  return [...results].sort(({ [key]: a }, { [key]: b }) =>
    (a === undefined || b === undefined ? (a === undefined) - (b === undefined) : order(a, b)));
}

function headerCell({ key, title, hint, number }, state, change) {
  const button = make("button", {}, title);
  const [first, second] = number ? [`-${key}`, key] : [key, `-${key}`];
  button.onclick = () => change({ sort: state().sort === first ? second : first });
  return make("th", { scope: "col", class: number ? `${key} number` : key, "data-key": key }, button, hint && below(hint));
}
