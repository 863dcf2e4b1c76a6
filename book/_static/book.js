// What the theme leaves undone on a small screen. The styles that go with it are in book.css.

const overflows = (box) => box.scrollWidth > box.clientWidth + 1;

// A table can fit a phone and yet leave room for only a word or two on each line.
const cramped = (table) =>
  innerWidth <= 540 &&
  [...table.rows].some((row) => row.offsetHeight > (row.cells.length > 2 ? 130 : 200));

// A table of prose that is too wide becomes a list, in which each cell carries its heading.
function stackWideTables() {
  for (const table of document.querySelectorAll("article .pst-scrollable-table-container > table")) {
    const headings = [...table.querySelectorAll("thead th")];
    table.classList.remove("stacked");
    if (table.closest(".cell_output") || !(overflows(table.parentElement) || cramped(table))) continue;
    table.classList.add("stacked");
    for (const cell of table.querySelectorAll("tbody td"))
      cell.dataset.heading = headings[cell.cellIndex]?.innerText.trim() ?? "";
  }
}

// Whatever else is too wide scrolls, and says so, since phones draw no scroll bar.
function cueScrolling() {
  const boxes = "pre, div.math, .text_html, .pst-scrollable-table-container";
  for (const box of document.querySelectorAll(`article :is(${boxes})`)) {
    const cue = box.previousElementSibling?.matches(".scroll-cue") && box.previousElementSibling;
    if (cue && !overflows(box)) cue.remove();
    if (!cue && overflows(box)) {
      const what = box.querySelector("table") ? "more columns" : "the rest";
      box.insertAdjacentHTML("beforebegin", `<div class="scroll-cue">Scroll for ${what} →</div>`);
    }
  }
}

// A word of code stays whole, unless it may be longer than a phone's line.
for (const word of document.querySelectorAll("code.literal span.pre"))
  word.classList.toggle("long-word", word.textContent.length > 28);

// A row's label, such as session[T.retest], may break between its parts.
for (const label of document.querySelectorAll("table.dataframe tbody th")) {
  const parts = label.textContent.split(/(?=[[_:])/);
  label.replaceChildren(...parts.flatMap((part) => [part, document.createElement("wbr")]));
}

// The article changes size when the window does, when maths is drawn and when a cell is unfolded.
const article = document.querySelector("article");
if (article)
  new ResizeObserver(() =>
    requestAnimationFrame(() => {
      stackWideTables();
      cueScrolling();
    }),
  ).observe(article);

// A link within the page loads nothing, so the drawer that holds it would stay over the text.
document.addEventListener("click", (event) => event.target.closest("a")?.closest("dialog")?.close());
