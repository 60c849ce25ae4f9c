const collator = new Intl.Collator("en", { numeric: true });

document.addEventListener("click", (event) => {
  const title = event.target.closest("thead th");
  if (!title) return;
  const sign = title.getAttribute("aria-sort") === "ascending" ? -1 : 1;
  for (const other of title.parentNode.cells) other.removeAttribute("aria-sort");
  title.setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");

  const body = title.closest("table").tBodies[0];
  const numeric = [...body.rows].some((row) => "sort" in row.cells[title.cellIndex].dataset);
  const keyed = [...body.rows].map((row) => {
    const cell = row.cells[title.cellIndex];
    return [numeric ? parseFloat(cell.dataset.sort) : cell.textContent, row];
  });
  keyed.sort(([a], [b]) => {
    if (!numeric) return sign * collator.compare(a, b);
    // Missing numbers stay last in both directions.
    return isNaN(a) || isNaN(b) ? isNaN(a) - isNaN(b) : sign * (a - b);
  });
  body.append(...keyed.map(([, row]) => row));
});
