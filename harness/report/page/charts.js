// Elements and charts. Strings become text nodes here, and never markup.

const SVG_TAGS = new Set(["svg", "line", "polyline", "circle", "rect", "text"]);
const COLOURS = ["#2f6fdb", "#e07b20", "#1f9d63", "#c9459b", "#8a63d2", "#b09a16", "#17a2b8", "#d64545"];

function make(tag, attributes = {}, ...children) {
  const node = SVG_TAGS.has(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child != null));
  return node;
}

function scale(from, to, low, high) {
  return (value) => low + ((value - from) / (to - from || 1)) * (high - low);
}

// Each series has a name and points of [x, y], or of [x, y, low, high] for an interval.
// Ticks are [position, label], and the first and last set the axis's range.
function chart(series, xTicks, yTicks) {
  const [width, height] = [600, 210];
  const x = scale(xTicks[0][0], xTicks.at(-1)[0], 60, width - 60);
  const y = scale(yTicks[0][0], yTicks.at(-1)[0], height - 24, 10);
  const shown = series.slice(0, COLOURS.length);
  const marks = shown.flatMap(({ points }, index) => {
    const stroke = COLOURS[index];
    const line = points.map((point) => `${x(point[0])},${y(point[1])}`).join(" ");
    const intervals = points.filter((point) => point.length > 2).flatMap(([at, value, low, high]) => [
      make("line", { x1: x(at), x2: x(at), y1: y(low), y2: y(high), stroke }),
      make("circle", { cx: x(at), cy: y(value), r: 3, fill: stroke }),
    ]);
    return [make("polyline", { points: line, fill: "none", stroke, "stroke-width": 2 }), ...intervals];
  });
  const axes = [
    ...yTicks.flatMap(([at, label]) => [
      make("line", { class: "grid", x1: 60, x2: width - 60, y1: y(at), y2: y(at) }),
      make("text", { x: 52, y: y(at) + 4, "text-anchor": "end" }, label),
    ]),
    ...xTicks.map(([at, label]) => make("text", { x: x(at), y: height - 6, "text-anchor": "middle" }, label)),
  ];
  const legend = shown.map(({ name }, index) => make("span", { style: `color:${COLOURS[index]}` }, `● ${name}`));
  if (series.length > shown.length) legend.push(make("span", {}, `and ${series.length - shown.length} more`));
  return make("div", {}, make("svg", { viewBox: `0 0 ${width} ${height}`, role: "img" }, axes, marks),
    make("div", { class: "legend" }, legend));
}

function fastPChart(curves) {
  const share = ({ speedups, attempts }, p) => speedups.filter((speedup) => speedup > p).length / attempts;
  const steps = Array.from({ length: 281 }, (_, step) => -2 + step / 40);
  const series = curves.toSorted((a, b) => share(b, 1) - share(a, 1)).map((curve) => ({
    name: curve.name,
    points: steps.map((power) => [power, share(curve, 2 ** power)]),
  }));
  return chart(series, [-2, -1, 0, 1, 2, 3, 4, 5].map((power) => [power, `${2 ** power}x`]),
    [0, 0.25, 0.5, 0.75, 1].map((at) => [at, `${at * 100}%`]));
}

function sweepChart(results) {
  const points = [...new Set(results.map((result) => result.sweep))];
  const series = [...new Set(results.map((result) => result.solution))].map((name) => ({
    name,
    points: results.filter((result) => result.solution === name)
      .map((r) => [points.indexOf(r.sweep), r.speedup, r.speedup_low, r.speedup_high]),
  }));
  const top = Math.max(1, ...results.map((result) => result.speedup)) * 1.1;
  return chart(series, points.map((point, index) => [index, point]),
    [0, 0.5, 1].map((part) => [part * top, `${(part * top).toFixed(1)}x`]));
}

// A speedup with its interval, on a logarithmic scale from 1/16 to 64, with a line at 1.
function intervalBar({ speedup, speedup_low: low, speedup_high: high }) {
  const x = (value) => scale(-4, 6, 3, 97)(Math.min(6, Math.max(-4, Math.log2(value))));
  const stroke = low > 1 ? "var(--good)" : high < 1 ? "var(--bad)" : "var(--quiet)";
  return make("svg", { width: 100, height: 14 },
    make("line", { class: "grid", x1: 3, x2: 97, y1: 7, y2: 7 }),
    make("line", { stroke: "var(--quiet)", x1: x(1), x2: x(1), y1: 1, y2: 13 }),
    make("line", { stroke, "stroke-width": 3, x1: x(low), x2: x(high), y1: 7, y2: 7 }),
    make("circle", { fill: stroke, cx: x(speedup), cy: 7, r: 3 }));
}

function shareBar(share) {
  return make("svg", { width: 50, height: 8 },
    make("rect", { width: 50, height: 8, fill: "var(--line)" }),
    make("rect", { width: 50 * Math.min(share, 1), height: 8, fill: "var(--mark)" }));
}
