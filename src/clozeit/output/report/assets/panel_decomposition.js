// The panel's surprisal decomposition: its explanation, its bars and the supporting words.

const getSupportingWords = (target) =>
  getGroupRows(explorerData.supporting_words, target.index).map((link) => ({
    ...link,
    start: link.other_start,
    end: link.other_start + Array.from(link.other).length,
  }));

// Return the bars of the decomposition. Each shows the value of `column`, and spans the bits `from` to `to`.
function getBars(target) {
  const { prior_bits: prior, surprisal_bits: surprisal, frequency_surprisal_bits: rarity } = target;
  const bars =
    target.vocabulary_bits == null
      ? [{ label: "Rarity and vocabulary", column: "prior_bits", from: 0, to: prior }]
      : [
          { label: "Rarity", column: "frequency_surprisal_bits", from: 0, to: rarity },
          { label: "+ Vocabulary", column: "vocabulary_bits", from: rarity, to: prior },
        ];
  bars.push(
    { label: "− Saved by the context", column: "gain_bits", from: prior, to: surprisal },
    { label: "= Surprisal", column: "surprisal_bits", from: 0, to: surprisal, isSum: true },
  );
  if (target.order_bits != null)
    bars.push({ label: "This order", column: "order_bits", from: surprisal - target.order_bits, to: surprisal });
  return bars;
}

function renderDecompositionBars(target) {
  const bars = getBars(target);
  const endpoints = bars.flatMap(({ from, to }) => [from, to]);
  const [low, high] = [Math.min(0, ...endpoints), Math.max(SURPRISAL_THRESHOLDS.at(-1), ...endpoints)];
  const formatWidth = (bits) => `${(100 * bits) / (high - low)}%`;
  const rows = bars.map(({ label, column, from, to, isSum }) => {
    const style = `margin-left: ${formatWidth(Math.min(from, to) - low)}; width: ${formatWidth(Math.abs(to - from))}`;
    return createElement(
      "tr",
      { class: isSum ? "sum" : to < from ? "saves" : "adds" },
      createElement("th", { scope: "row" }, label),
      createElement("td", { class: "number" }, renderField(column, target)),
      createElement("td", {}, createElement("span", { class: "bar", style })),
    );
  });
  return renderTable({ class: "bars", "aria-label": "The surprisal decomposition, in bits" }, null, null, rows);
}

function renderSupportingWords(target) {
  const entries = getSupportingWords(target).flatMap((link, index) => [
    index > 0 && ", ",
    renderValue("other", link.other, { class: "supporting", lang: "it" }),
    " (",
    renderValue("net_support_bits", formatNumber(link.net_support_bits)),
    " bits)",
  ]);
  return entries.length > 0 && createElement("p", { class: "supporting-words" }, "Helped most by ", entries, ".");
}

function renderCautions(target) {
  return [
    target.doubtful && "Its analysis is doubtful: check its part of speech and lemma.",
    target.repeated && "This word occurs more than once, and the other occurrence can give the answer away.",
    target.pieces_differ && "It is split into different tokens in the two orders.",
    target.paired === 0 &&
      target.version.sentence.versions.length > 1 &&
      "It is in this order only, so paired figures leave it out.",
  ]
    .filter(Boolean)
    .map((text) => createElement("p", { class: "hint" }, text));
}

function renderDecomposition(target) {
  const numbers = target.explanation_numbers.split(" ");
  const explanation = target.explanation_template.replace(/#/g, () => numbers.shift());
  return createElement(
    "div",
    { class: "decomposition" },
    createElement("p", { class: "explanation", "data-column": "explanation" }, explanation),
    renderDecompositionBars(target),
    renderSupportingWords(target),
    renderCautions(target),
  );
}
