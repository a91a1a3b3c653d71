// Sorts and filters each table.sortable, whose entries are its tbody elements. It adds every control itself, so that
// a page without scripts shows none.
//   th[data-choices]  gets a button for each value of its column
//   td[data-key]      sorts by that number, as td.number does by its text
//   [data-filtered]   is searched, besides an entry's first row
"use strict";

const collator = new Intl.Collator(undefined, { numeric: true });
const cellOf = (entry, heading) => entry.rows[0].cells[heading.cellIndex];
const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

function addSorting(table, entries) {
  const headings = [...table.tHead.rows[0].cells];
  for (const heading of headings) {
    const key = (entry) => cellOf(entry, heading).dataset.key ?? cellOf(entry, heading).textContent;
    const isNumeric = cellOf(entries[0], heading).matches(".number, [data-key]");
    const button = make("button", { type: "button", textContent: heading.textContent });
    heading.replaceChildren(button);
    button.addEventListener("click", () => {
      const order = heading.getAttribute("aria-sort");
      const descends = order ? order === "ascending" : isNumeric;
      headings.forEach((other) => other.removeAttribute("aria-sort"));
      heading.setAttribute("aria-sort", descends ? "descending" : "ascending");
      table.append(...[...entries].sort((a, b) => collator.compare(key(a), key(b)) * (descends ? -1 : 1)));
    });
  }
}

function searchedText(entry) {
  const parts = [...entry.rows[0].cells, ...entry.querySelectorAll("[data-filtered]")];
  return parts.map((part) => part.textContent).join(" ").toLowerCase();
}

function addFilters(table, entries) {
  const search = make("input", { type: "search", placeholder: "Filter", ariaLabel: "Filter the table" });
  const tally = make("output");
  const heading = table.tHead.querySelector("[data-choices]");
  const choiceOf = (entry) => (heading ? cellOf(entry, heading).textContent : "");
  const texts = entries.map(searchedText);
  const chosen = new Set();

  function filter() {
    const words = search.value.toLowerCase().split(/\s+/);
    entries.forEach((entry, index) => {
      const isChosen = chosen.size === 0 || chosen.has(choiceOf(entry));
      entry.hidden = !isChosen || !words.every((word) => texts[index].includes(word));
    });
    tally.value = `${entries.filter((entry) => !entry.hidden).length} of ${entries.length}`;
  }

  function choiceButton(choice) {
    const count = entries.filter((entry) => choiceOf(entry) === choice).length;
    const button = make("button", { type: "button", textContent: `${choice} ${count}`, ariaPressed: "false" });
    button.addEventListener("click", () => {
      if (!chosen.delete(choice)) chosen.add(choice);
      button.ariaPressed = String(chosen.has(choice));
      filter();
    });
    return button;
  }

  const choices = [...new Set(entries.map(choiceOf))];
  const bar = make("div", { className: "filters", role: "search" });
  bar.append(search, ...(choices.length > 1 ? choices.map(choiceButton) : []), tally);
  table.before(bar);
  search.addEventListener("input", filter);
  filter();
}

for (const table of document.querySelectorAll("table.sortable")) {
  const entries = [...table.tBodies];
  addFilters(table, entries);
  addSorting(table, entries);
}
