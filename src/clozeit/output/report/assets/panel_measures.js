// The panel's tables of a target's measures: by word order, and by model.

const SPACE_SYMBOL = "␣";

// A token that only marks the start of a word has no letters, and is displayed as SPACE_SYMBOL.
const formatTokens = (tokens) =>
  tokens
    .split(" ")
    .map((token) => token.replace(/^(▁|Ġ|##)/, "") || SPACE_SYMBOL)
    .join(" · ");

function formatField(name, target) {
  const value = target[name];
  if (name === "frequency_rank" && value === null) return "not in the list";
  if (value === null || value === "") return null;
  if (name === "pieces") return formatTokens(value);
  if (typeof value === "string") return name in explorerData.values ? getValueLabel(name, value) : value;
  return explorerData.targets.columns[name].scale === 1 ? formatInteger(value) : formatNumber(value);
}

const renderField = (name, target) => renderValue(name, formatField(name, target) ?? "–");

function renderMeasureTable(pairedTargets) {
  const rows = explorerData.panel_columns
    .filter((name) => pairedTargets.some((target) => formatField(name, target)))
    .map((name) =>
      createElement(
        "tr",
        { "data-fact": name },
        createElement("th", { scope: "row", title: explorerData.terms[name].meaning }, getColumnLabel(name)),
        pairedTargets.map((target) => createElement("td", { class: "number" }, renderField(name, target))),
      ),
    );
  return renderTable({ class: "facts" }, null, renderOrderHeaders(pairedTargets, { class: "number" }), rows);
}

function renderModelTable(targets) {
  const createFieldRow = (name) => [getColumnLabel(name), (target) => renderField(name, target)];
  const rows = [
    ...["surprisal_bits", "gain_bits", "cause"].map(createFieldRow),
    ["Outcome", renderOutcome],
    createFieldRow("pieces"),
    ["First candidates", (target) => getCandidates(target).slice(0, 3).map(renderCandidate)],
    createFieldRow("corrected_score"),
  ].map(([label, renderCell]) =>
    createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, label),
      targets.map((target) => createElement("td", {}, renderCell(target))),
    ),
  );
  const headers = targets.map((target) => renderColumnHeader(renderValue("model", target.model)));
  return renderTable({ class: "models" }, null, [createElement("td"), ...headers], rows);
}
