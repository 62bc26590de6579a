// A target's panel: its heading, its parts and its key.
// Each value from the results is in an element whose `data-column` names its column in the CSV file.

const openFoldNames = new Set(); // a fold stays open from one word to the next

const renderValue = (column, text, attributes = {}) =>
  createElement("span", { "data-column": column, ...attributes }, text);
const renderColumnHeader = (text, attributes = {}) => createElement("th", { scope: "col", ...attributes }, text);
const getOrderLabel = (target) => getValueLabel("order", target.version.order);

// Return a table with the cells `headers`, if any, and the elements `rows`.
const renderTable = (attributes, caption, headers, rows) =>
  createElement(
    "table",
    attributes,
    caption && createElement("caption", {}, caption),
    headers && createElement("thead", {}, createElement("tr", {}, headers)),
    createElement("tbody", {}, rows),
  );

// Return the header cells of a table with a column for each of `pairedTargets`, or null for a single order.
const renderOrderHeaders = (pairedTargets, attributes) =>
  pairedTargets.length > 1
    ? [
        createElement("td"),
        ...pairedTargets.map((target) => renderColumnHeader(capitalizeFirst(getOrderLabel(target)), attributes)),
      ]
    : null;

function renderOutcome(target) {
  const outcome = getOutcome(target);
  if (outcome === "split") return ["split into ", renderField("n_pieces", target), " tokens"];
  return outcome === "missed" && target.target_rank ? ["missed, at rank ", renderField("target_rank", target)] : outcome;
}

function renderFold(name, title, content) {
  const fold = createElement("details", { "data-fold": name }, createElement("summary", {}, title), content);
  fold.open = openFoldNames.has(name);
  fold.firstChild.addEventListener("click", () => (fold.open ? openFoldNames.delete(name) : openFoldNames.add(name)));
  return fold;
}

// Return the entries of the key whose `data-if` selects something in `panel`, or that have none.
function renderKey(panel, target) {
  const key = getById("panel-key").content.firstElementChild.cloneNode(true);
  for (const entry of key.querySelectorAll("[data-if]")) if (!panel.querySelector(entry.dataset.if)) entry.remove();
  if (target.version.sentence.versions.length === 1 || state.in === "poem") key.querySelector(".if-paired").remove();
  return key;
}

function renderPanel(target, onClose) {
  const { versions } = target.version.sentence;
  const pairedTargets = versions.flatMap((version) => findTarget(version, target.model, target.target_id) ?? []);
  const targetsByModel = explorerData.models.flatMap(
    (model) => findTarget(target.version, model, target.target_id) ?? [],
  );
  const closeButton = createElement("button", { type: "button", class: "close" }, "Close");
  closeButton.addEventListener("click", onClose);
  const heading = createElement(
    "p",
    {},
    createElement("b", { lang: "it", "data-column": "word" }, target.word),
    " ",
    renderOutcome(target),
    versions.length > 1 && ` · ${getOrderLabel(target)}`,
    targetsByModel.length > 1 && [" · ", renderValue("model", target.model)],
  );
  const panel = createElement(
    "div",
    { id: "detail", role: "region", "aria-label": `Candidates for ${target.word}` },
    createElement("div", { class: "detail-head" }, heading, closeButton),
    createElement("div", { class: "detail-body" }, renderDecomposition(target), renderCandidateLists(pairedTargets)),
    targetsByModel.length > 1 && renderFold("models", "The models side by side", renderModelTable(targetsByModel)),
    renderFold("scores", "How like the word each candidate is", renderScoreTable(target, pairedTargets.length > 1)),
    renderFold("measures", "All measures of the word", renderMeasureTable(pairedTargets)),
  );
  panel.append(renderFold("key", "Key to this panel", renderKey(panel, target)));
  return panel;
}
