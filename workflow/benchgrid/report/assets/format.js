// Elements, numbers and tables. Text goes in only as text nodes, so users' text stays text.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const looks = new Map(data.looks), anchors = new Map(data.anchors);
const groups = (rows, key) => [...Map.groupBy(rows, key).values()];
const distinct = (items) => [...new Set(items)];
const sum = (values) => values.reduce((a, b) => a + b, 0);
const words = (...parts) => parts.filter(Boolean).join(", ");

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
const scrolling = (table) => el("div", { class: "scroll", tabindex: 0 }, table);

const digits = (options) => new Intl.NumberFormat("en", options).format;
const [three, full] = [3, 15].map((most) => digits({ maximumSignificantDigits: most }));
const fixed = [0, 1, 2, 3].map((places) => digits({ minimumFractionDigits: places, maximumFractionDigits: places }));
const scaled = (units, step = 1000, start = 1) => (value) => {
  let at = 0;
  for (value *= start; Math.abs(value) >= 999.5 && at < units.length - 1; at++) value /= step;
  return three(value) + units[at];
};
const counted = (count, noun) => `${full(count)} ${noun}${count === 1 ? "" : "s"}`;
function listed(names, most = 4) {
  const shown = names.length <= most ? names : [...names.slice(0, most - 1), `${names.length - most + 1} more`];
  return [shown.slice(0, -1).join(", "), shown.at(-1)].filter(Boolean).join(" and ");
}
function who(name) {
  const [colour, shape, , hollow] = looks.get(name) ?? ["#777", 0];
  return el("span", { class: "who", style: `--c:${colour}`, "data-mark": (hollow ? "○□△◇▽" : "●■▲◆▼")[shape] }, name);
}
const NUMBERS = {
  number: full,
  seconds: scaled([" ns", " µs", " ms", " s"], 1000, 1e9),
  memory: scaled([" B", " KiB", " MiB", " GiB", " TiB"], 1024),
  si: scaled(["", "k", "M", "G", "T", "P"]),
  ratio: (value) => `${value < 0.1 ? +value.toPrecision(2) : fixed[value < 9.995 ? 2 : value < 99.95 ? 1 : 0](value)}×`,
  error: (value) => (value ? value.toExponential(1).replace(".0", "").replace("+", "") : "0"),
  percent: (share) => (share > 0 && share < 0.001 ? "<0.1%" : `${fixed[+(Math.abs(share) < 0.0995)](100 * share)}%`),
  calls: (count) => (count >= 1e300 ? "never" : counted(+count.toPrecision(2), "call")),
};
const TEXTS = {
  text: (value) => value,
  case: (value) => value,
  who,
  workload: (name) => (anchors.has(name) ? el("a", { href: `#${anchors.get(name)}` }, name) : name),
  status: (name) => el("span", { class: `status ${name}` }, name),
};

// Two rounds that disagree can give ends that are past all meaning.
function interval(row, field, format) {
  const low = row[`${field}_low`], high = row[`${field}_high`], show = NUMBERS[format];
  return low == null || low === high ? "" : high <= 1e4 * low ? `${show(low)} to ${show(high)}` : "very wide";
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

// Fills `parent` with the first of the items, or with an even sample, and offers the rest.
function limited(parent, items, most, make, sampled) {
  const step = Math.ceil(items.length / most);
  const some = items.filter((_, at) => (sampled ? (items.length - 1 - at) % step === 0 : at < most));
  parent.replaceChildren(...some.map(make));
  const more = button(`${some.length} of ${full(items.length)}: show all`, () => {
    parent.replaceChildren();
    for (const item of items) parent.append(make(item));
    more.remove();
  });
  return some.length < items.length && more;
}

const collator = new Intl.Collator("en", { numeric: true });
// Sortable, and without its empty columns. A column is [title, field, format, is an interval].
function table(rows, { columns, first }) {
  if (first) rows = groups(rows, (row) => row[first]).map(([row]) => row);
  if (!rows.length) return note("Nothing here is chosen.");
  const value = (row, [, field, format, ends]) =>
    ends ? (interval(row, field, format) ? row[`${field}_high`] / row[`${field}_low`] : null)
    : format === "case" ? words(row.case, row.setting) : field === "base" ? row.base.contender : row[field];
  columns = columns.filter((column) => rows.some((row) => (value(row, column) ?? "") !== ""));
  // These stay in sight while a phone scrolls the rest.
  const labels = columns.filter(([, field]) => field === "case" || field === "contender");
  const kind = (column) => [column[2] in NUMBERS ? "number" : column[2], labels.includes(column) && "label"].filter(Boolean).join(" ");
  const line = (row) => el("tr", {}, columns.map((column) => {
    const [, field, format, ends] = column, its = value(row, column);
    if (!(format in NUMBERS)) return el("td", { class: kind(column) }, its && TEXTS[format](its));
    return el("td", { class: "number", "data-value": its }, its == null ? "–" : ends ? interval(row, field, format) : NUMBERS[format](its));
  }));
  const body = el("tbody", {}), rest = el("div", {});
  const fill = (ordered) => rest.replaceChildren(...nodes(limited(body, ordered, 150, line)));
  const titles = columns.map((column) => el("th", { scope: "col", class: kind(column) }, button(column[0], (event) => {
    const title = event.target.parentNode, sign = title.ariaSort === "ascending" ? -1 : 1;
    for (const other of titles) other.ariaSort = other === title ? (sign > 0 ? "ascending" : "descending") : null;
    // Contests are numbered in order of size. Missing numbers stay last in both directions.
    const keyed = rows.map((row) => [column[2] === "case" && "contest" in row ? row.contest : value(row, column), row]);
    const bare = (text) => String(text).replace(/(?<=\d),(?=\d{3})/g, "");
    keyed.sort(([a], [b]) => (a == null) - (b == null) || sign * (typeof a === "number" ? a - b : collator.compare(bare(a), bare(b))));
    fill(keyed.map(([, row]) => row));
  })));
  fill(rows);
  return [scrolling(el("table", {}, el("thead", {}, el("tr", {}, titles)), body)), rest];
}

// Many short cells, whose titles stand upright when there are many.
const matrix = (titles, lines) => scrolling(el("table", { class: `matrix ${titles.length > 10 ? "wide" : "narrow"}` },
  el("thead", {}, el("tr", {}, titles.map((title) => el("th", { scope: "col" }, el("span", {}, title))))),
  el("tbody", {}, lines.map(([name, ...cells]) => el("tr", {}, el("th", { scope: "row" }, who(name)), cells)))));

