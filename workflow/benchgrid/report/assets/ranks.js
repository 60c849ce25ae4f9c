// Ranks over many contests, and where a winner changes. Both only add up stored ends and standings.
const meanLog = (ratios) => sum(ratios.map(Math.log)) / ratios.length;

// The low end of one cell's time over another's. Without an interval, only a defeat bounds it.
const leastOver = (cell, top) => over(cell, top).ratio_low ?? (isBeatenBy(cell, top) ? 1 : 0);

// By the ratios' geometric mean over the cases that all completed. The rows are of one setting.
function rank(rows, nameOf) {
  const done = [...Map.groupBy(rows, nameOf)].sort(([a, ours], [b, theirs]) => theirs.length - ours.length || collator.compare(a, b));
  let common = new Set(done[0][1].map((row) => row.contest));
  // One that would cut the common cases below a quarter would make the rank describe its few cases.
  const ranked = done.filter(([, own]) => {
    const shared = own.map((row) => row.contest).filter((contest) => common.has(contest));
    return shared.length >= 0.25 * done[0][1].length && (common = new Set(shared));
  });
  const order = ranked.map(([name, own]) => {
    const its = own.filter((row) => common.has(row.contest)).map((row) => cells[row.cell]);
    return { name, its, mean: meanLog(its.map((cell) => cell.behind.ratio)) };
  }).sort((a, b) => a.mean - b.mean);
  const tops = new Map(order[0].its.map((cell) => [cell.contest, cell]));
  // It lost to the top one somewhere, and is behind even with every ratio at its low end.
  const isBehind = ({ its }) => its.some((cell) => isBeatenBy(cell, tops.get(cell.contest)))
    && meanLog(its.map((cell) => leastOver(cell, tops.get(cell.contest)))) >= 0;
  const open = order.filter((one) => !isBehind(one));
  const hasIntervals = ({ its }) => its.every((cell) => over(cell, tops.get(cell.contest)).ratio_low != null);
  return {
    slowdown: new Map(order.map((one) => [one.name, Math.exp(one.mean - order[0].mean)])),
    leaders: open.filter(hasIntervals).map((one) => one.name),
    // Whether too few rounds leave it unknown if some other is behind.
    unproven: !open.every(hasIntervals),
    completed: new Map(done.map(([name, own]) => [name, own.length])),
    common: common.size,
    cases: new Set(rows.map((row) => row.contest)).size,
  };
}

// Each step is a size and those unbeaten at it, the fastest first. A leader reigns until it is
// beaten. The one that beat it takes over only if it had itself been beaten during that reign.
function crossovers(steps) {
  const found = [];
  let reign = [];
  for (const [size, names] of steps.sort(([a], [b]) => a - b)) {
    if (reign.length && !names.includes(reign[0][1][0])) {
      const beaten = reign.findLast(([, earlier]) => !earlier.includes(names[0]));
      if (beaten) found.push({ before: reign[0][1][0], after: names[0], low: beaten[0], high: size });
      reign = [];
    }
    reign.push([size, names]);
  }
  return found;
}

