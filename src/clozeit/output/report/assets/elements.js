// Access to the packed tables, DOM construction and number formatting.
// Text from the study enters the DOM only as text nodes, never as HTML.

const getById = (id) => document.getElementById(id);
const explorerData = JSON.parse(getById("explorer-data").textContent);
const poemData = JSON.parse(getById("poems-data")?.textContent ?? "{}");
const createRange = (from, to) => Array.from({ length: to - from }, (_, offset) => from + offset);

function getCell(table, name, index) {
  const column = table.columns[name];
  const value = column?.values[index] ?? null;
  if (value === null) return null;
  return column.texts ? column.texts[value] : value / column.scale;
}

const getRow = (table, index) =>
  Object.fromEntries(Object.keys(table.columns).map((name) => [name, getCell(table, name, index)]));

const getAllRows = (table) => createRange(0, table?.length ?? 0).map((index) => getRow(table, index));

// Return the rows of one group of a table that is grouped by target or by version.
const getGroupRows = (table, groupIndex) =>
  table ? createRange(table.starts[groupIndex], table.starts[groupIndex + 1]).map((index) => getRow(table, index)) : [];

function createElement(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat(2).filter(Boolean));
  return element;
}

// Values arrive rounded as the tables round them, so nothing is rounded here.
const formatNumber = (value, decimals = 2) => (value == null ? "–" : value.toFixed(decimals).replace("-", "−"));
const formatInteger = (value) => value.toLocaleString("en-GB");
const formatPercent = (value) => (value === 0 ? "<0.01%" : `${formatNumber(100 * value)}%`);
const capitalizeFirst = (text) => text.charAt(0).toUpperCase() + text.slice(1);
const getColumnLabel = (column) => explorerData.terms[column].label;
const getValueLabel = (column, value) =>
  Object.hasOwn(explorerData.values[column], value) ? explorerData.values[column][value] : value;

function populateSelect(select, values, formatLabel = (value) => value) {
  for (const value of new Set(values)) if (value) select.append(new Option(formatLabel(value), value));
  select.closest("label").hidden = select.options.length < (select.matches("[data-column]") ? 3 : 2);
}

// Emulate in-page navigation, so that keyboard focus continues from `element`.
function moveFocusTo(element) {
  if (element.tabIndex < 0) element.tabIndex = -1;
  element.focus({ preventScroll: true });
  element.scrollIntoView();
}

// Call `prepare` before the page is printed, and afterwards the function that it returns.
function prepareForPrint(prepare) {
  let restore = null;
  function setPrinting(isPrinting) {
    if (isPrinting === Boolean(restore)) return;
    restore?.();
    restore = isPrinting ? prepare() : null;
  }
  addEventListener("beforeprint", () => setPrinting(true));
  addEventListener("afterprint", () => setPrinting(false));
  matchMedia("print").addEventListener("change", ({ matches }) => setPrinting(matches)); // a preview of print media
}
