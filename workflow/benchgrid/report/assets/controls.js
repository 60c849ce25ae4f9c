// The choice lives in the URL's query, and every view is drawn from it.
const VIEWS = { table, charts, errors, plotted, ranks, winners, changes, devices, statuses };
const TITLES = { environment: "Environments", implementation: "Implementations", device: "Devices", dtype: "Dtypes", threads: "Threads", machine: "Machines", family: "Families" };
const axes = data.axes.filter(([, values]) => values.length > 1), form = byId("controls"), dialog = byId("contest");
const query = new URLSearchParams(location.search), views = [...document.querySelectorAll("[data-view]")];
const boxes = (axis) => [...form.querySelectorAll(`input[name=${axis}]`)];
let chosen = [], baseline = query.get("baseline") ?? "";
const isChosen = (row) => chosen.every(([axis, values]) => row[axis] == null || values.has(String(row[axis])));

// One that is folded away waits until it is opened.
const isFolded = (view) => view.closest("details:not([open]), [hidden]");
function draw(view) {
  if (isFolded(view)) return view.firstChild && fill(view, () => []);
  if (!view.spec) {
    view.spec = JSON.parse(view.dataset.view);
    view.rows = unpacked(view.spec.rows).map((own) => Object.assign(Object.create(cells[own.cell] ?? null), own, { base: cells[own.base] }));
  }
  const rows = view.rows.filter((row) => isChosen(row) && (!row.base || isChosen(row.base)));
  fill(view, () => VIEWS[view.spec.kind](rows, view.spec, baseline));
}

// What is in sight is drawn at once, and the rest just after it has been shown.
let later;
function drawAll(atOnce) {
  const isInSight = ({ top, bottom }) => bottom >= 0 && top <= innerHeight, main = form.parentNode;
  const rest = [];
  for (const view of views)
    if (atOnce || isFolded(view) || isInSight(view.getBoundingClientRect())) draw(view);
    else rest.push(view);
  const goOn = () => {
    for (const end = performance.now() + 40; rest.length && performance.now() < end; ) draw(rest.shift());
    main.ariaBusy = rest.length ? true : null;
    if (rest.length) later = setTimeout(goOn);
  };
  for (const box of main.querySelectorAll(".chart")) if (isInSight(box.getBoundingClientRect())) drawChart(box);
  main.ariaBusy = true;
  clearTimeout(later);
  requestAnimationFrame(() => (clearTimeout(later), (later = setTimeout(goOn, 50))));
}

function remember(contest) {
  const pairs = chosen.flatMap(([axis, values]) => (values.size ? [...values] : [""]).map((value) => [axis, value]));
  const search = new URLSearchParams([...pairs, ...[["baseline", baseline], ["contest", contest]].filter(([, value]) => value)]);
  history.replaceState(null, "", Object.assign(new URL(location), { search }));
}

function update(atOnce) {
  chosen = axes.flatMap(([axis, values]) => {
    const ticked = boxes(axis).filter((box) => box.checked).map((box) => values[box.value]);
    form.querySelector(`[popovertarget=${axis}-choice]`).textContent = `${TITLES[axis]}: ${ticked.length < values.length ? `${ticked.length} of ${values.length}` : "all"}`;
    return ticked.length < values.length ? [[axis, new Set(ticked)]] : [];
  });
  const names = distinct(cells.filter((cell) => cell.status === "ok" && isChosen(cell)).map(nameOf)).sort();
  if (!names.includes(baseline)) baseline = "";
  byId("baseline")?.replaceChildren(...["", ...names].map((name) => new Option(name || "the fastest", name, false, name === baseline)));
  for (const contest of contests.values()) choose(contest, isChosen, baseline);
  for (const part of document.querySelectorAll("[data-only]")) part.hidden = !isChosen(JSON.parse(part.dataset.only));
  drawAll(atOnce);
  remember();
}

function openContest(number) {
  const contest = contests.get(Number(number || NaN));
  if (!contest?.chosen.length) return;
  fill(dialog, () => opened(contest));
  dialog.showModal();
  remember(number);
}

function tick(names, checked) {
  for (const box of names.flatMap(boxes)) box.checked = checked;
  update();
}

form.append(...nodes([
  axes.map(([axis, values]) => {
    // A link to values that this run lacks shows all. An empty value stands for none.
    const wanted = query.getAll(axis).filter((value) => !value || values.includes(value));
    return [el("button", { type: "button", popovertarget: `${axis}-choice` }),
      el("div", { popover: "", id: `${axis}-choice`, role: "group", "aria-label": TITLES[axis] },
        button("All", () => tick([axis], true)), button("None", () => tick([axis], false)),
        values.map((value, at) => el("label", {}, el("input", { type: "checkbox", name: axis, value: at, checked: !wanted.length || wanted.includes(value) }), value)))];
  }),
  contests.size && el("label", {}, "Baseline ", el("select", { id: "baseline", onchange: (event) => (baseline = event.target.value) })),
  (axes.length || contests.size) && button("Reset", () => ((baseline = ""), tick(axes.map(([axis]) => axis), true))),
]));
form.onchange = () => update();
dialog.onclose = () => remember();
document.addEventListener("click", ({ target }) => (target === dialog ? dialog.close() : openContest(target.closest?.("[data-contest]")?.dataset.contest)));
document.addEventListener("toggle", ({ target }) => target.querySelectorAll("[data-view]:empty").forEach(draw), true);
addEventListener("beforeprint", () => document.querySelectorAll(".chart").forEach(drawChart));
// A heading can be scrolled to only once all above it has its height.
update(location.hash);
byId(location.hash.slice(1))?.scrollIntoView();
openContest(query.get("contest"));
document.body.dataset.ready = performance.now();
