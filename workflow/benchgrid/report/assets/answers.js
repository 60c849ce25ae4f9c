// The ranks, the winners, where they change, and the rounds behind each verdict.
const nameOf = (row) => row.contender;
const contestsOf = (rows) => distinct(rows.map((row) => contests.get(row.contest)));

// Each is [column, scope, rows, how to name a row].
function questions(rows) {
  const networks = rows.filter((row) => row.network), arrays = rows.filter((row) => !row.network);
  let main = arrays.length ? arrays : networks;
  if (arrays.some((row) => row.works)) main = arrays.filter((row) => row.works);
  const same = main.filter((row) => row.implementation === "portable");
  const best = groups(main, (row) => `${row.contest} ${row.framework}`).map((own) => own.reduce((a, b) => (b.place < a.place ? b : a)));
  const asked = best.length < main.length && distinct(same.map(nameOf)).length > 1
    ? [["Same code", "on the same code", same, nameOf], ["At its best", "when each runs its best implementation", best, (row) => row.framework]]
    : [["Overall", "overall", main, nameOf]];
  return arrays.length && networks.length ? [...asked, ["Networks", "on networks", networks, nameOf]] : asked;
}

function lead({ slowdown, leaders, unproven }, scope, end) {
  const [first, second] = slowdown.keys();
  if (leaders.length > 1) return [`No clear winner ${scope}: `, el("b", {}, listed(leaders)), ` are within the noise${end} `];
  const margin = ` ${scope}, ${NUMBERS.ratio(slowdown.get(second))} as fast as ${second}${end} `;
  return unproven ? [el("b", {}, `${first} leads`), margin, "Some cases have too few rounds to confirm that. "] : [el("b", {}, `${first} is fastest`), margin];
}

function headline([column, scope, rows, name], ranking) {
  const { completed, common, cases } = ranking;
  if (completed.size === 1) return [el("b", {}, name(rows[0])), ` has no rival with results ${scope}.`];
  if (ranking.slowdown.size === 1) return `They have too few cases in common to be ranked ${scope}.`;
  const answer = lead(ranking, scope, `, over the ${counted(common, "case")} that all completed.`);
  // The common cases may leave out the very ones that matter.
  const complete = [...completed.keys()].filter((one) => completed.get(one) === cases), all = `completed all ${full(cases)} cases`;
  if (common < cases && complete.length > 1) {
    const among = rank(rows.filter((row) => complete.includes(name(row))), name);
    if (`${among.leaders.toSorted()}` !== `${ranking.leaders.toSorted()}`) answer.push(lead(among, `of those that ${all}`, "."));
  } else if (common < cases) answer.push(complete.length ? `Only ${complete[0]} ${all}. ` : `No entrant ${all}. `);
  const [tuned] = groups(rows.filter((row) => row.implementation !== "portable"), nameOf).sort((a, b) => b.length - a.length);
  if (tuned && column === "Overall" && rows.some((row) => row.environment !== rows[0].environment))
    answer.push(`Not all ran the same code: that of ${nameOf(tuned[0])} was hand-written in ${tuned.length} of its ${completed.get(nameOf(tuned[0]))} cases. `,
      nameOf(tuned[0]) === tuned[0].framework && [el("code", {}, "implementations: all"), " tells the two apart."]);
  return answer;
}

function slowdownCell({ slowdown, leaders, completed, cases }, name, baseline) {
  const own = slowdown.get(name), value = own / (baseline ? slowdown.get(baseline) : 1);
  if (!value) return el("td", {}, "–");
  // Dark is fast. One hue, so that it reads the same without colour vision.
  const shade = `color-mix(in srgb, #f7f9fb ${100 * Math.min(1, Math.log10(own)) ** 0.6}%, #6aabe6)`;
  const text = value >= 999.5 ? `${fixed[0](value / 1000)}k` : value < 0.95 ? `${+value.toPrecision(2)}` : fixed[+(value < 9.95)](value);
  const style = `background:${shade};font-weight:${leaders.includes(name) ? 700 : 400}`;
  return el("td", { style, "data-value": value }, text, completed.get(name) < cases && "*");
}

function ranks(chosen, _, baseline) {
  const whole = el("div", {});
  return [whole, limited(whole, groups(chosen.filter((row) => !row.aside), (row) => row.setting), 6, (rows) => {
    const asked = questions(rows), same = asked[0][0] === "Same code", name = same ? (row) => row.framework : nameOf;
    const workloads = groups(same ? rows.filter((row) => row.implementation === "portable") : rows, (row) => row.workload);
    const rankings = [...asked.map(([, , own, how]) => rank(own, how)), ...workloads.map((own) => rank(own, nameOf))];
    const wins = contestsOf(rows).filter((one) => one.verdict === "winner").map((one) => name(one.leaders[0]));
    const named = rows.find((row) => row.contender === baseline), base = named ? name(named) : baseline;
    const lines = distinct(rankings.flatMap((one) => [...one.slowdown.keys(), ...one.completed.keys()])).map((one) =>
      [one, el("td", {}, full(wins.filter((winner) => winner === one).length)), rankings.map((ranking) => slowdownCell(ranking, one, base))]);
    return el("div", { class: "ranks" }, rows[0].setting && el("p", { class: "setting" }, rows[0].setting),
      asked.map((one, at) => el("p", {}, headline(one, rankings[at]))),
      matrix(["Entrant", "Cases won", ...asked.map(([title]) => title), ...workloads.map(([row]) => row.workload)], lines),
      same && note("Each workload's column is for the same code. Cases are won by any implementation.", base && ` The baseline here is ${base}.`));
  })];
}

function verdictOf({ verdict, leaders, runnerUp, base }, most = 3) {
  const margin = runnerUp?.behind, shown = leaders.slice(0, verdict === "one round" ? 1 : most);
  const at = (ratio) => 100 * Math.min(1, Math.max(0, Math.log(2 * ratio) / Math.log(16)));
  return [
    el("i", {}, verdict), shown.map((cell) => who(cell.contender)), verdict !== "one round" && leaders.length > most && `+${leaders.length - most}`,
    margin && el("small", { class: "margin" }, `${marginText(margin)} vs ${runnerUp.contender}`),
    margin?.ratio_low && el("span", { class: "bar", style: `--low:${at(margin.ratio_low)}%;--high:${at(margin.ratio_high)}%` }),
    base && base !== leaders[0] && base !== runnerUp && el("small", {}, `${marginText(base.behind)} vs ${base.contender}`),
  ];
}

function winners(rows) {
  const tally = groups(contestsOf(rows), (one) => one.verdict).map((own) => `${full(own.length)} ${own[0].verdict}`);
  const whole = el("div", { class: "winners" }), chip = (contest) => el("button",
    { type: "button", class: `chip ${contest.verdict}`, "data-contest": contest.field[0].contest, "aria-haspopup": "dialog" },
    el("small", {}, [contest.field[0].size_label, NUMBERS.seconds(contest.leaders[0].time)].filter(Boolean).join(" · ")), verdictOf(contest));
  return [note(tally.join(", ") || "Nothing here is chosen."), whole, limited(whole, groups(rows, (row) => words(row.workload, row.series, row.setting)), 100, (own) => {
    const chips = el("div", { class: "chips" }), more = limited(chips, contestsOf(own), 9, chip, true);
    return el("div", {}, el("div", {}, TEXTS.workload(own[0].workload), el("small", {}, words(own[0].series, own[0].setting)), more), chips);
  })];
}

// A paired round's ratio comes from shared heats. Otherwise it is the round's time over the base's.
function opened(contest) {
  const base = contest.base ?? contest.leaders[0], paired = contest.chosen.every((cell) => pair(cell, base).steps);
  const rows = contest.chosen.map((cell) => {
    const each = roundRatios(cell, base) ?? cell.times.map((time) => time / base.time);
    const standing = cell.aside ? "only a view" : cell.beaten ? "beaten" : cell === contest.leaders[0] ? "fastest" : "not beaten";
    return { ...cell, ...(contest.base ? {} : cell.behind), each, standing, ratios: each.map(NUMBERS.ratio).join(" "), all: cell.times.map(NUMBERS.seconds).join(", ") };
  });
  const rounds = (drawn) => [{ mode: "markers", hoverinfo: "text", marker: { color: "#566070", size: 7, symbol: "line-ns-open" },
    x: drawn.flatMap((row) => row.each), y: drawn.flatMap((row) => row.each.map(() => row.at + 0.22)),
    hovertext: drawn.flatMap((row) => row.each.map((ratio, at) => `Round ${at + 1}: ${NUMBERS.ratio(ratio)}`)) }];
  const ratio = [`Over ${base.contender}`, "ratio", "ratio"];
  return [
    el("form", { method: "dialog" }, el("b", {}, words(base.workload, base.case, base.setting)), el("button", {}, "Close")),
    el("p", { class: "verdict" }, verdictOf(contest, 99)),
    dots(`Time over that of ${base.contender}`, `with ${paired ? "paired" : "unpaired (Welch)"} 95% intervals; each tick is a round`, rows, ratio, rounds),
    table(rows, { columns: [["Entrant", "contender", "who"], ["Standing", "standing", "text"], ratio, ["95% interval", "ratio", "ratio", true],
      ["Each round's ratio", "ratios", "text"], ["Each round's time", "all", "text"]] }),
  ];
}

function changeList(series, label, stepsOf) {
  const list = el("ul", {}), found = series.flatMap((own) => crossovers(stepsOf(own)).map((change) => [own[0], change]));
  const more = limited(list, found, 4, ([row, { before, after, low, high }]) => el("li", {}, label(row) && `${label(row)}: `, el("b", {}, after),
    ` takes over from ${before} between ${row.size_axis.split(" ")[0]}=${full(low)} and ${full(high)}.`));
  return [found.length && list, more];
}

function changes(rows) {
  const label = (row) => words(row.series, row.setting), isContested = (one) => ["winner", "tie", "too noisy"].includes(one.verdict);
  return changeList(groups(rows, label), label, (own) => contestsOf(own).filter(isContested).map((one) => [one.field[0].size, one.leaders.map(nameOf)]));
}

function devices(rows) {
  const label = (row) => words(row.pairing, row.device, row.series, row.setting);
  const step = (row) => [row.size, (row.speed_up > 1 ? ["GPU", "CPU"] : ["CPU", "GPU"]).slice(0, row.faster || row.slower ? 1 : 2)];
  return changeList(groups(rows, label), label, (own) => own.map(step));
}

