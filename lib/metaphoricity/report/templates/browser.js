// Search, filter, sort and export the rows in #data. The URL fragment stores the state of the controls.
// Values are inserted as text nodes only, never as markup.

/**
 * @typedef {object} BrowserData
 * @property {"lexicon" | "discourses" | "concordance"} kind
 * @property {string} noun - The plural name of the rows.
 * @property {object[]} rows
 * @property {string[]} search.fields - The fields that the search box matches by substring.
 * @property {string} filters[].field - The field of each drop-down list.
 * @property {string} [exact.field] - The field that a second text box matches as a whole.
 * @property {string} [minimum.field] - The field that a number box bounds from below.
 * @property {string} [default_sort] - A field, prefixed with "-" for descending order.
 * @property {string[]} [csv_fields] - The fields exported in addition to the columns.
 * @property {string} [no_entry_message] - Displayed when no row is the entry for the query.
 */

/** @type {BrowserData} */
const data = JSON.parse(document.getElementById("data").textContent);
const form = document.querySelector("form");
const controls = [...form.elements];
const headings = [...document.querySelectorAll("th")];
const fields = headings.map((heading) => heading.dataset.field);

const INITIAL_ROW_LIMIT = 100;
const ROW_LIMIT_INCREMENT = 400;
const DECIMAL_FIELDS = /^pom$|share|novelty|metaphoricity|freshness/;
const BAND_RANKS = { low: 1, middle: 2, high: 3 };
const compareText = new Intl.Collator("en", { numeric: true }).compare;

const state = {
  sortKey: "", // as data.default_sort; empty until the user sorts
  rowLimit: INITIAL_ROW_LIMIT,
  activeTextBox: null, // consecutive edits in this control share one history entry
  expandedRows: new Map(), // row -> boolean, for the rows that the user has toggled
  matchingRows: [],
};

// Formatting

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function formatNumber(value, field) {
  if (!DECIMAL_FIELDS.test(field)) return value.toLocaleString("en");
  // The cut-offs are integers, so a POM next to one must not be rounded onto it.
  const roundsToInteger = Number.isInteger(Number(value.toFixed(2))) && !Number.isInteger(value);
  return value.toFixed(field === "pom" && roundsToInteger ? 4 : 2);
}

function renderValue(value, field = "") {
  if (value === null) return "–";
  if (typeof value === "number") return formatNumber(value, field);
  return ["metaphorical", "literal"].includes(value) ? createElement("span", { className: value }, value) : value;
}

function normalizeText(value) {
  return String(value ?? "").toLowerCase().replace(/[‘’]/g, "'").replace(/[“”]/g, '"');
}

function readTextBox(name) {
  return normalizeText(form.elements[name].value).trim().replace(/\s+/g, " ");
}

// Lexicon

function isVerbForm(row, query) {
  return row.forms.includes(query.replace(/^to /, ""));
}

function renderVerbDetail(row) {
  const interval =
    row.pom === null ? "" : `POM lies between ${row.pom_low.toFixed(2)} and ${row.pom_high.toFixed(2)} (95%). `;
  const clusters = row.largest_clusters.map(([share, nouns]) =>
    createElement("li", {}, createElement("meter", { max: 100, value: Number(share) }), `${share}% ${nouns}`),
  );
  return [
    createElement("p", {}, `${interval}Its largest clusters, by share of uses, with their commonest nouns:`),
    createElement("ul", {}, ...clusters),
  ];
}

// Discourses

// Indices into splitDiscourse's segments: the text as displayed, and with each candidate alone.
const DISCOURSE_VARIANTS = [[0, 1, 2, 3, 4, 5, 6], [0, 2, 6], [0, 4, 6]];
const SIDE_BY_SEGMENT = { 2: "metaphorical", 4: "literal" };

function splitDiscourse(row) {
  const before = row.before && `${row.before} `;
  const after = /^[\w(]/.test(row.after) ? ` ${row.after}` : row.after;
  return [before, "[", row.metaphorical, " / ", row.literal, "]", after];
}

/** Return a map from segment index to the [start, end] of `query` in that segment, or null if there is no match. */
function findMatchSpans(segments, query) {
  if (!query) return null;
  for (const indices of DISCOURSE_VARIANTS) {
    let offset = normalizeText(indices.map((index) => segments[index]).join("")).indexOf(query);
    if (offset < 0) continue;
    const spans = new Map();
    for (const index of indices) {
      spans.set(index, [Math.max(0, offset), Math.max(0, offset + query.length)]);
      offset -= segments[index].length;
    }
    return spans;
  }
  return null;
}

function isInDiscourse(row, query) {
  return findMatchSpans(splitDiscourse(row), query) !== null;
}

function renderDiscourseDetail(row, query) {
  const segments = splitDiscourse(row);
  const spans = findMatchSpans(segments, query);
  const text = segments.map((segment, index) => {
    const [start, end] = spans?.get(index) ?? [0, 0];
    const match = segment.slice(start, end);
    const children = [segment.slice(0, start), match && createElement("mark", {}, match), segment.slice(end)];
    const side = SIDE_BY_SEGMENT[index];
    return side ? createElement("b", { className: side }, ...children) : createElement("span", {}, ...children);
  });
  const [metaphoricalVotes, literalVotes] = row.votes;
  const votes = [`${metaphoricalVotes} `, renderValue("metaphorical"), `, ${literalVotes} `, renderValue("literal")];
  const choices = row.choices.map(([name, choice]) => createElement("li", {}, `${name}: `, renderValue(choice)));
  return [
    createElement("p", {}, ...text),
    createElement("p", {}, "Votes: ", ...votes, "."),
    createElement("ul", {}, ...choices),
  ];
}

// Concordance

/** Match across the three columns. They do not record spacing, so spaces next to punctuation are ignored. */
function isInConcordanceLine(row, query) {
  const tightenPunctuation = (text) => text.replace(/ ?([^\p{L}\p{N} ]) ?/gu, "$1");
  const line = normalizeText(`${row.left} ${row.word} ${row.right}`);
  return tightenPunctuation(line).includes(tightenPunctuation(query));
}

// What differs between the tables. Rows with a higher `getRelevance` come first under any sort order.
const { matchesQuery, renderDetail, getRelevance = () => 0, expandsOnMatch = false } = {
  lexicon: {
    matchesQuery: isVerbForm,
    renderDetail: renderVerbDetail,
    getRelevance: (row, query) => Number(row.verb === query) + Number(isVerbForm(row, query)),
  },
  discourses: {
    matchesQuery: isInDiscourse,
    renderDetail: renderDiscourseDetail,
    getRelevance: (row, query) => Number(row.id === query),
    expandsOnMatch: true,
  },
  concordance: { matchesQuery: isInConcordanceLine },
}[data.kind];

// Filtering and sorting

/** Return a predicate on rows for each control that has a value. */
function getPredicates(query) {
  const predicates = [];
  if (query) {
    const isInField = (row) => data.search.fields.some((field) => normalizeText(row[field]).includes(query));
    predicates.push((row) => isInField(row) || matchesQuery(row, query));
  }
  for (const { field } of data.filters) {
    const option = form.elements[field].value;
    if (option) predicates.push((row) => [row[field]].flat().includes(option));
  }
  const exactValue = data.exact && readTextBox("exact");
  if (exactValue) predicates.push((row) => normalizeText(row[data.exact.field]) === exactValue);
  if (data.minimum) predicates.push((row) => row[data.minimum.field] >= Number(form.elements.minimum.value));
  return predicates;
}

function getSortOrder() {
  const sortKey = state.sortKey || data.default_sort || "";
  return { field: sortKey.replace(/^-/, ""), isDescending: sortKey.startsWith("-") };
}

/** Compare two rows by a column. Missing values, and the POM of a verb with no band, come last in both directions. */
function compareByField(firstRow, secondRow, { field, isDescending }) {
  if (!fields.includes(field)) return 0;
  const hasBand = (row) => row.band in BAND_RANKS;
  if (field === "pom" && hasBand(firstRow) !== hasBand(secondRow)) return hasBand(firstRow) ? -1 : 1;
  const getSortValue = (row) => (field === "band" ? (BAND_RANKS[row.band] ?? null) : row[field]);
  const [first, second] = [getSortValue(firstRow), getSortValue(secondRow)];
  if (first === null || second === null) return Number(first === null) - Number(second === null);
  const order = typeof first === "number" ? first - second : compareText(first, second);
  return isDescending ? -order : order;
}

function selectRows(query) {
  const predicates = getPredicates(query);
  const sortOrder = getSortOrder();
  return data.rows
    .filter((row) => predicates.every((predicate) => predicate(row)))
    .sort((first, second) => {
      return getRelevance(second, query) - getRelevance(first, query) || compareByField(first, second, sortOrder);
    });
}

// Rendering

function renderCell(row, field, index) {
  const content =
    field === "word"
      ? createElement("a", { href: row.link }, createElement("b", {}, row.word))
      : renderValue(row[field], field);
  const cell = createElement("td", { className: field }, content);
  cell.dataset.label = headings[index].textContent;
  return cell;
}

/** Return the <tr> of `row`, followed by that of its detail if it is expanded. */
function renderRow(row, query) {
  const cells = fields.map((field, index) => renderCell(row, field, index));
  const summary = createElement("tr", { className: "row" }, ...cells);
  if (!renderDetail) return [summary];

  let isExpanded = state.expandedRows.get(row) ?? (expandsOnMatch && matchesQuery(row, query));
  const button = createElement("button", { ariaExpanded: isExpanded }, row[fields[0]]);
  cells[0].replaceChildren(button);
  const renderDetailRow = () => {
    const cell = createElement("td", { colSpan: fields.length }, createElement("div", {}, ...renderDetail(row, query)));
    return createElement("tr", { className: "detail" }, cell);
  };
  summary.onclick = () => {
    isExpanded = !isExpanded;
    state.expandedRows.set(row, isExpanded);
    button.ariaExpanded = isExpanded;
    if (isExpanded) summary.after(renderDetailRow());
    else summary.nextSibling.remove();
  };
  return isExpanded ? [summary, renderDetailRow()] : [summary];
}

/** Return why no displayed row is the entry for `query`, or "" if one is. */
function getNoEntryMessage(query) {
  const hasEntry = (rows) => rows.some((row) => matchesQuery(row, query));
  if (!data.no_entry_message || !query || hasEntry(state.matchingRows)) return "";
  return `“${query}” ${hasEntry(data.rows) ? "has an entry, which the filters hide." : data.no_entry_message}`;
}

function renderTable() {
  const query = readTextBox("search");
  const rows = selectRows(query);
  state.matchingRows = rows;
  const tableRows = rows.slice(0, state.rowLimit).flatMap((row) => renderRow(row, query));
  document.querySelector("tbody").replaceChildren(...tableRows);
  document.getElementById("count").textContent =
    `${renderValue(rows.length)} of ${renderValue(data.rows.length)} ${data.noun}`;
  document.getElementById("more").hidden = rows.length <= state.rowLimit;
  document.getElementById("no-entry").textContent = getNoEntryMessage(query);
  const { field, isDescending } = getSortOrder();
  const direction = isDescending ? "descending" : "ascending";
  for (const heading of headings) heading.ariaSort = heading.dataset.field === field ? direction : "none";
}

// History and export

/** Store the controls in the URL and render. `textBox` is the control being typed in, if any. */
function saveState(textBox = null) {
  const entries = [...controls.map(({ name, value }) => [name, value]), ["sort", state.sortKey]];
  const fragment = `#${new URLSearchParams(entries.filter(([, value]) => value))}`;
  if (textBox && textBox === state.activeTextBox) history.replaceState(null, "", fragment);
  else history.pushState(null, "", fragment);
  state.activeTextBox = textBox;
  state.rowLimit = INITIAL_ROW_LIMIT;
  renderTable();
}

function restoreState() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  for (const control of controls) {
    control.value = parameters.get(control.name) ?? "";
    if (control.selectedIndex < 0) control.value = ""; // the URL names an unknown option
  }
  state.sortKey = parameters.get("sort") ?? "";
  state.activeTextBox = null;
  renderTable();
}

function formatCsvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const escapedFormula = value.replace(/^(?=[=+\-@\t\r])/, "'"); // a spreadsheet would evaluate it
  return `"${escapedFormula.replaceAll('"', '""')}"`;
}

function downloadCsv() {
  const columns = [...fields, ...(data.csv_fields ?? [])];
  const records = [columns, ...state.matchingRows.map((row) => columns.map((field) => row[field]))];
  const lines = records.map((record) => record.map(formatCsvCell).join(","));
  const href = URL.createObjectURL(new Blob([`\ufeff${lines.join("\r\n")}\r\n`], { type: "text/csv" }));
  createElement("a", { href, download: `${data.noun}.csv` }).click();
}

for (const heading of headings) {
  heading.onclick = () => {
    const { field } = heading.dataset;
    state.sortKey = state.sortKey === field ? `-${field}` : field;
    saveState();
  };
}
for (const control of controls) {
  if (control.tagName === "INPUT") control.oninput = () => saveState(control);
  else control.onchange = () => saveState();
}
form.onsubmit = (event) => event.preventDefault();
document.getElementById("save").onclick = downloadCsv;
document.getElementById("more").onclick = () => {
  state.rowLimit += ROW_LIMIT_INCREMENT;
  renderTable();
};
window.onpopstate = restoreState;
window.onpageshow = restoreState;
restoreState();
