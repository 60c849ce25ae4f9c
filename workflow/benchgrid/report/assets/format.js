// Elements, numbers and words. Text goes in only as text nodes, so users' text stays text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const looks = new Map(data.looks), anchors = new Map(data.anchors);
const groups = (rows, key) => [...Map.groupBy(rows, key).values()];
const distinct = (items) => [...new Set(items)];
const sum = (values) => values.reduce((a, b) => a + b, 0);
const least = (values) => values.reduce((a, b) => Math.min(a, b), Infinity);
const greatest = (values) => values.reduce((a, b) => Math.max(a, b), -Infinity);
const words = (...parts) => parts.filter(Boolean).join(", ");
const shortened = (text, most) => (text.length <= most ? text : `${text.slice(0, most / 2)}…${text.slice(1 - most / 2)}`);
const nameOf = (row) => row.contender;
const collator = new Intl.Collator("en", { numeric: true });

function inflated(id) {
  const bytes = Uint8Array.fromBase64?.(byId(id).textContent) ?? Uint8Array.from(atob(byId(id).textContent), (c) => c.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
}

function unpacked(columns) {
  const rows = [];
  for (const [name, column] of Object.entries(columns))
    (column.codes ?? column).forEach((value, at) => ((rows[at] ??= {})[name] = column.codes ? column.values[value] : value));
  return rows;
}

const nodes = (children) => [children].flat(Infinity).filter(Boolean);
function el(name, attributes, ...children) {
  const node = document.createElement(name);
  for (const [key, value] of Object.entries(attributes))
    if (key.startsWith("on")) node[key] = value;
    else if (value != null && value !== false) node.setAttribute(key, value);
  for (const child of nodes(children)) node.append(child);
  return node;
}
const button = (text, onclick) => el("button", { type: "button", onclick }, text);
const note = (...text) => el("p", { class: "note" }, text);
const link = (place, text) => el("a", { href: `#${place}` }, text);

const digits = (options) => new Intl.NumberFormat("en", options).format;
const [three, full] = [3, 15].map((most) => digits({ maximumSignificantDigits: most }));
const fixed = [0, 1, 2, 3].map((places) => digits({ minimumFractionDigits: places, maximumFractionDigits: places }));
const scaled = (units, step = 1000, start = 1) => (value) => {
  let at = 0;
  for (value *= start; Math.abs(value) >= 999.5 && at < units.length - 1; at++) value /= step;
  return three(value) + units[at];
};
const counted = (count, noun) => `${full(count)} ${noun}${count === 1 ? "" : "s"}`;
// "a, b and c", of texts or elements.
const joined = (parts, last = "and") => parts.map((part, at) => [at && (at < parts.length - 1 ? ", " : ` ${last} `), part]);
const someOf = (parts, most) => (parts.length <= most ? parts : [...parts.slice(0, most - 1), `${full(parts.length - most + 1)} more`]);
const listed = (names, most = 4) => nodes(joined(someOf(names, most))).join("");

const colourOf = (name) => `--c:${looks.get(name)?.[0] ?? "#777"}`;
const who = (name) => marked(name, name);
function marked(name, owner) {
  const [, shape = 0, , hollow] = looks.get(owner) ?? [];
  return el("span", { class: "who", style: colourOf(owner), "data-mark": (hollow ? "○□△◇▽" : "●■▲◆▼")[shape] }, name);
}
const NUMBERS = {
  number: full,
  decimal: fixed[2],
  seconds: scaled([" ns", " µs", " ms", " s"], 1000, 1e9),
  memory: scaled([" B", " KiB", " MiB", " GiB", " TiB"], 1024),
  si: scaled(["", "k", "M", "G", "T", "P"]),
  ratio: (value) => `${value < 0.1 ? +value.toPrecision(2) : fixed[value < 9.995 ? 2 : value < 99.95 ? 1 : 0](value)}×`,
  error: (value) => (value >= 0.001 ? NUMBERS.percent(value) : value ? value.toExponential(1).replace(".0", "") : "0"),
  percent: (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${fixed[+(Math.abs(share) < 0.0995)](100 * share)}%`),
  calls: (count) => (count >= 1e300 ? "never" : counted(+count.toPrecision(2), "call")),
};

// Two rounds that disagree can give ends that are past all meaning.
function interval(row, field, format) {
  const low = row[`${field}_low`], high = row[`${field}_high`], show = NUMBERS[format];
  return low == null || low === high ? "" : format === "decimal" || high <= 1e4 * low ? `${show(low)} to ${show(high)}` : "very wide";
}
function withInterval(row, field, format) {
  const ends = interval(row, field, format);
  return NUMBERS[format](row[field]) + (ends && ` (${ends})`);
}

// As analysis/units.py writes one: with a third decimal where two would hide a small margin.
function marginText(row) {
  const { ratio, ratio_low: low, ratio_high: high } = row;
  if (low == null || !((ratio < 1.05 && high < 1.15) || (low > 1 && low < 1.005))) return withInterval(row, "ratio", "ratio");
  return `${fixed[3](ratio)}× (${fixed[3](low)}× to ${fixed[3](high)}×)`;
}

// What must stand beside a cell's time wherever that is shown.
const isLossy = (cell) => cell.tolerance != null && cell.rel_error != null;
const priceOf = (cell) => (cell.checked === false ? "not checked" : isLossy(cell) ? `error ${NUMBERS.error(cell.rel_error)}` : "");
const priceTag = (cell) => priceOf(cell) && [" ", el("mark", {}, priceOf(cell))];
const timeOf = (cell) => [NUMBERS.seconds(cell.time), priceTag(cell)];

// Fills `parent` with the first of the items, and returns the place of a button for the rest. `parent.limit` shows another number.
function limited(parent, items, most, make) {
  const rest = el("div", {});
  const showAll = () => {
    const first = parent.children.length;
    for (const item of items.slice(first)) parent.append(make(item));
    // The button goes, so the keyboard must go on from the first new item.
    Object.assign(parent.children[first], { tabIndex: -1 }).focus({ preventScroll: true });
    rest.replaceChildren();
  };
  parent.limit = (count) => {
    parent.replaceChildren(...items.slice(0, count).map(make));
    rest.replaceChildren(...nodes(items.length > count && button(`Show all ${full(items.length)}`, showAll)));
  };
  parent.limit(most);
  return rest;
}

