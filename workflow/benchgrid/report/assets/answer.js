// The one answer and what it rests on. Each sentence counts or quotes verdicts of the chosen entrants.
const isOneSeries = (all) => distinct(all.map(({ fastest: its }) => words(its.workload, its.series, its.setting))).length === 1;
const span = (values, show) => distinct([least(values), greatest(values)].map(show)).join(" to ");

// Over several workloads, a framework's implementations are one side. Otherwise each entrant is its own.
function sidesIn(all) {
  const count = (field) => distinct(all.flatMap((one) => one.competing.map((cell) => cell[field]))).length;
  const byFramework = !data.race && count("workload") > 1 && count("framework") > 1;
  return { sideOf: byFramework ? (cell) => cell.framework : nameOf, noun: data.race ? data.noun : byFramework ? "framework" : "entrant" };
}

// A side wins a contest if the fastest entrant is its own, and beat every entrant of the other sides.
function tallyOf(all) {
  const { sideOf, noun } = sidesIn(all), rivalIn = (one) => one.competing.find((cell) => sideOf(cell) !== sideOf(one.fastest));
  const contested = all.filter(rivalIn);
  const isWon = (one) => isJudged(one) && one.leaders.every((cell) => sideOf(cell) === sideOf(one.fastest));
  const wins = groups(contested.filter(isWon), (one) => sideOf(one.fastest)).map((won) => ({ side: sideOf(won[0].fastest), won }));
  wins.sort((a, b) => b.won.length - a.won.length || collator.compare(a.side, b.side));
  return { sideOf, noun, rivalIn, contested, wins, open: contested.filter((one) => !isWon(one)) };
}

// A name in a sentence, with what must be known of its cells: their error if they are lossy, or that they were not checked.
function credited(name, own) {
  const errors = own.filter(isLossy).map((cell) => cell.rel_error), worst = errors.length && NUMBERS.error(greatest(errors));
  const unchecked = own.filter((cell) => cell.checked === false).length;
  const price = words(worst && `error ${errors.length > 1 ? "up to " : ""}${worst}`, unchecked && `not checked${unchecked < own.length ? ` in ${full(unchecked)}` : ""}`);
  return [el("b", { style: colourOf(name) }, name), price && ` (${price})`];
}
const creditedCell = (cell) => credited(cell.contender, [cell]);
const creditedSide = ({ side, won }) => credited(side, won.map((one) => one.fastest));

function onOneContest({ verdict, fastest, runnerUp, leaders }) {
  const first = creditedCell(fastest), all = someOf(leaders.map(creditedCell), 4);
  if (verdict === "winner") return [first, ` is fastest, ${NUMBERS.ratio(runnerUp.behind.ratio)} as fast as ${runnerUp.contender}`];
  if (verdict === "tie") return [joined(all), " are tied for fastest"];
  if (verdict === "too noisy") return ["The rounds are too noisy to say whether ", joined(all, "or"), " is fastest"];
  return [first, " took the least time, but one round names no winner"];
}

// "A is fastest at n=8 and n=64, and B from n=512 to n=32,768". A size that no one won ends a stretch.
function bySize(all, { wins }) {
  const stretches = [], winnerAt = new Map(wins.flatMap(({ side, won }) => won.map((one) => [one, side])));
  all.forEach((one, at) => {
    if (!winnerAt.has(one)) return;
    if (winnerAt.get(one) !== winnerAt.get(all[at - 1])) stretches.push({ side: winnerAt.get(one), won: [] });
    stretches.at(-1).won.push(one);
  });
  const where = (sizes) => (sizes.length > 2 ? `from ${sizes[0]} to ${sizes.at(-1)}` : `at ${listed(sizes)}`);
  const parts = stretches.map((its, at) => [creditedSide(its), at ? " " : " is fastest ", where(its.won.map((one) => sizeOf(one.fastest)))]);
  return parts.length <= 3 && ["It depends on the size: ", parts.map((part, at) => [at && (at < parts.length - 1 ? ", " : ", and "), part])];
}
const sizeOf = (cell) => `${cell.size_axis.split(" ")[0]}=${full(cell.size)}`;

function onManyContests(all, tally) {
  const { contested, wins, noun, rivalIn } = tally, [top] = wins, within = isOneSeries(all) ? "at" : "in";
  const cases = counted(contested.length, `${contested.length < all.length ? "contested " : ""}${isOneSeries(all) ? "size" : "case"}`);
  if (!top) return `No ${noun} is shown to be fastest ${within} ${contested.length > 1 ? "any of " : ""}the ${cases}`;
  if (top.won.length === contested.length) {
    const margins = span(top.won.map((one) => rivalIn(one).behind.ratio), NUMBERS.ratio);
    return [creditedSide(top), ` is fastest ${within} ${["the", "both"][contested.length - 1] ?? "all"} ${contested.length === 2 ? cases.slice(2) : cases}, ${margins} as fast as its nearest rival`];
  }
  if (wins.length === 1) return [creditedSide(top), ` is fastest ${within} ${full(top.won.length)} of ${cases}, and no other ${noun} wins any`];
  const counts = wins.slice(0, 3).map((its, at) => [creditedSide(its), at ? ` ${full(its.won.length)}` : ` wins ${full(its.won.length)} of ${cases}`]);
  const rest = sum(wins.slice(3).map((its) => its.won.length));
  return (isOneSeries(all) && bySize(all, tally)) || [`No ${noun} is fastest everywhere: `, joined(rest ? [...counts, `others ${full(rest)}`] : counts)];
}

// A loop compiler on array code is not as its users write it, and no rank may hide that. A field is one case's cells.
function withoutLoops(fields) {
  const frameworks = groups(fields.flatMap((field) => groups(field, (cell) => cell.framework)), ([cell]) => cell.framework);
  const parts = frameworks.map((cases) => {
    const lacking = cases.filter((own) => own.every((cell) => cell.lacks_loops)).length;
    return lacking && `${cases[0][0].framework} ran array code, not loops${lacking < cases.length ? `, in ${full(lacking)} of its ${full(cases.length)} cases` : ""}`;
  });
  return parts.filter(Boolean).join("; ");
}
// The end of a sentence that ranks these fields.
function ending(fields) {
  const clause = withoutLoops(fields);
  return clause ? el("span", { class: "aside" }, `; ${clause}.`) : ".";
}

// "loops in 12 cases and array code in 2", or only the form if there is one.
function formsOf(own) {
  const formOf = (cell) => (cell.form === "array code" && cell.implementation !== "portable" ? `the version “${cell.implementation}”` : cell.form);
  const forms = groups(own, formOf).sort((a, b) => b.length - a.length);
  return listed(forms.map((its) => (forms.length > 1 ? `${formOf(its[0])} in ${full(its.length)}` : formOf(its[0]))));
}

function sentenceOn(all) {
  if (!all.length) return contests.size ? "Nothing that was timed is chosen." : "Nothing was timed, so there is no winner.";
  const tally = tallyOf(all), names = distinct(all.map((one) => tally.sideOf(one.fastest)));
  if (!tally.contested.length)
    return names.length > 1 ? "No case has two rivals to compare, so there is no winner." : [credited(names[0], all.map((one) => one.fastest)), " has no rival to be compared with, so there is no winner."];
  return [all.length > 1 ? onManyContests(all, tally) : onOneContest(all[0]), ending(tally.contested.map((one) => one.competing))];
}

function basisOfOne({ fastest, runnerUp }) {
  const own = [`${fastest.contender} takes `, timeOf(fastest), ` a call${fastest.case && ` at ${fastest.case}`}`];
  if (!runnerUp) return [own, "."];
  const { rounds } = pair(runnerUp, fastest), hasEnds = runnerUp.behind.ratio_low != null;
  return [own, `, and ${runnerUp.contender} ${marginText(runnerUp.behind)} as long. That rests on ${counted(rounds, "round")}, `,
    hasEnds ? "and the range is its 95% interval." : "which give no interval."];
}

const OPEN = { tie: "tied", "too noisy": "too noisy to call", "one round": "raced for only one round" };
function basisOfMany(all) {
  const tally = tallyOf(all), { contested, open } = tally, settings = distinct(all.map((one) => one.fastest.setting)).length;
  const outcomes = [[contested.length - open.length, "with a winner"], ...groups(open, (one) => one.verdict).map((own) => [own.length, OPEN[own[0].verdict]]),
    [all.length - contested.length, "without a rival"]].filter(([count]) => count).map(([count, what]) => `${count < all.length ? full(count) : "each"} ${what}`);
  return [
    isOneSeries(all) ? `This rests on ${counted(all.length, "size")}${data.race ? "" : ` of ${all[0].fastest.workload}`}: ${listed(outcomes, 9)}. `
      : `This rests on ${counted(all.length, "case")} of ${counted(distinct(all.map((one) => one.fastest.workload)).length, "workload")}${settings > 1 ? ` in ${settings} settings` : ""}: ${listed(outcomes, 9)}. `,
    "To win is to beat every rival by more than the noise between rounds. ", sharedWins(tally), otherSettings(tally), ownCode(tally),
  ];
}

// The boxes below name no winner for these, so a reader who counts them would find fewer wins.
function sharedWins({ wins }) {
  const shared = wins.flatMap(({ won }) => won).filter((one) => one.verdict !== "winner");
  return shared.length > 0 && `A framework also wins if only its own versions are not told apart, as in ${counted(shared.length, "case")}. `;
}

// Wins from unlike machines, dtypes or threads are counted together only with a word on where they differ.
function otherSettings({ wins: [top], wins, contested }) {
  const winsAt = (setting, { won }) => won.filter((one) => one.fastest.setting === setting).length;
  const others = distinct(contested.map((one) => one.fastest.setting)).flatMap((setting) => {
    const [best] = wins.toSorted((a, b) => winsAt(setting, b) - winsAt(setting, a));
    return best === top ? [] : [`${best.side} (${setting})`];
  });
  return others.length > 0 && `In ${counted(others.length, "setting")} another wins more than ${top.side}: ${listed(others, 3)}. `;
}

function ownCode({ wins: [top], contested }) {
  const field = contested.flatMap((one) => one.competing), won = top?.won.map((one) => one.fastest);
  if (data.race || !top || won.every((cell) => cell.implementation === "portable") || top.side !== won[0].framework) return null;
  const canMatch = distinct(field.filter((cell) => cell.implementation === "portable").map(nameOf)).length > 1;
  return [`Not all ran the same code: in its wins, ${top.side} ran ${formsOf(won)}. `,
    canMatch && el("button", { type: "button", class: "link", onclick: () => narrow("implementation", "portable") }, "Compare them on the same code")];
}

const answered = (sentence, basis, picture) => [el("p", { class: "headline" }, sentence), basis && el("p", { class: "basis" }, basis), picture];

function answer(rows, spec, baseline) {
  const all = contestsOf(rows), ladders = deviceLadders(all);
  if (ladders.length) return answered(onDevices(ladders), basisOfDevices(ladders), ladderPicture(ladders));
  return answered(sentenceOn(all), all.length && (all.length > 1 ? basisOfMany(all) : basisOfOne(all[0])), all.length && pictureOf(all, baseline));
}

const lead = (rows) => el("p", { class: "lead" }, sentenceOn(contestsOf(rows)));

