// The totals and the causes of failure. Each is a button that filters the table.

const MOST_CAUSES = 7;

const TOTALS = {
  passed: { label: "passed", outcomes: ["faster", "slower", "untimed"] },
  faster: { label: "faster than the reference", outcomes: ["faster"] },
  failed: { label: "failed", outcomes: ["failed"] },
  untimed: { label: "correct, not timed", outcomes: ["untimed"], ifAny: true },
  unjudged: { label: "could not be judged", outcomes: ["unjudged"], ifAny: true },
};

function filterButton(name, value, change, ...content) {
  const button = make("button", { "data-filter": name, "data-value": value }, content);
  button.onclick = () => change({ ...NO_FILTER, [name]: button.getAttribute("aria-pressed") === "true" ? "" : value });
  return button;
}

function totalButtons(results, change) {
  const timed = results.some((result) => result.speedup);
  return Object.entries(TOTALS).flatMap(([name, { label, outcomes, ifAny }]) => {
    const members = results.filter((result) => outcomes.includes(result.outcome));
    if ((ifAny && !members.length) || (name === "faster" && !timed)) return [];
    const unsure = name === "faster" ? members.filter((result) => result.speedup_low <= 1).length : 0;
    const reduced = name === "passed" ? members.filter((result) => result.sizes).length : 0;
    return filterButton("show", name, change,
      make("span", {}, make("b", { class: name }, String(members.length)), ` of ${results.length} `), make("span", {}, label),
      unsure ? below(`${unsure} within noise`) : null, reduced ? below(`${reduced} at reduced sizes`) : null);
  });
}

function causeButtons(results, change) {
  const causes = [...groupBy(results.filter((result) => result.cause), (result) => result.cause)]
    .sort((a, b) => b[1].length - a[1].length);
  const buttons = causes.map(([cause, members]) => filterButton("cause", cause, change,
    make("b", {}, String(members.length)), make("span", {}, cause), bar(members.length / causes[0][1].length)));
  const rest = buttons.splice(MOST_CAUSES);
  return rest.length ? [...buttons, make("details", {}, make("summary", {}, `${rest.length} more`), rest)] : buttons;
}
