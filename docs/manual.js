/** Stacks the cells of any table that is too wide for the page, as on a phone. See manual.css. */

function fitTables() {
  for (const table of document.querySelectorAll("table")) {
    const holder = table.closest(".md-typeset__table");
    if (!holder || !table.tHead) continue;
    const headings = [...table.tHead.rows[0].cells].map((cell) => cell.textContent ?? "");
    // Two columns are a term and its meaning, and need no headings.
    for (const cell of headings.length > 2 ? table.querySelectorAll("td") : []) {
      if (cell.cellIndex && headings[cell.cellIndex])
        cell.dataset.heading = headings[cell.cellIndex];
    }
    holder.classList.remove("stacked");
    holder.classList.toggle("stacked", table.offsetWidth > holder.clientWidth);
  }
}

addEventListener("load", fitTables);
addEventListener("resize", fitTables);
