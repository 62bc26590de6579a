// A sentence's card: the text of each word order, with its targets shaded.

const SURPRISAL_THRESHOLDS = [4, 8, 14, 22]; // in bits; the boundaries between shades

const renderSwatches = (labels) =>
  labels.map((label, shade) => createElement("span", { class: `swatch shade-${shade}` }, label));

// A line can break after a button, so the punctuation that follows it shares a non-breaking span with it.
const getTrailingPunctuation = (letters, start) =>
  letters
    .slice(start, start + 4)
    .join("")
    .match(/^[.,;:!?»”)…]*/)[0];

function renderTargetButton(target, letters, highlights, isDimmed) {
  const shade = SURPRISAL_THRESHOLDS.filter((threshold) => target.surprisal_bits >= threshold).length;
  const notes = [getOutcome(target), `${formatNumber(target.surprisal_bits)} bits`];
  if (target.doubtful) notes.push("doubtful analysis");
  return createTargetButton(
    target,
    [`shade-${shade}`, target.hit && "hit", target.doubtful && "doubtful", isDimmed && "dimmed"],
    notes.join(", "),
    highlightMatches(letters, highlights, target.start, target.end),
  );
}

function renderVersion(version, highlights, selectedIndices) {
  const [letters, targets] = [Array.from(version.text), getTargets(version, state.model)];
  const line = createElement("p", { class: "text", lang: "it" });
  // A supporting word needs an element to be highlighted, even if it is not a target.
  const words = new Map([...targets.flatMap(getSupportingWords), ...targets].map((word) => [word.start, word]));
  let offset = 0;
  for (const word of [...words.values()].sort((a, b) => a.start - b.start)) {
    const end = word.end + getTrailingPunctuation(letters, word.end).length;
    const element = word.target_id
      ? renderTargetButton(word, letters, highlights, selectedIndices && !selectedIndices.includes(word.index))
      : createElement("span", {}, highlightMatches(letters, highlights, word.start, word.end));
    element.dataset.start = word.start;
    line.append(
      ...highlightMatches(letters, highlights, offset, word.start),
      createElement("span", { class: "tied" }, element, highlightMatches(letters, highlights, word.end, end)),
    );
    offset = end;
  }
  line.append(...highlightMatches(letters, highlights, offset));
  const countOutcome = (outcome) => targets.filter((target) => getOutcome(target) === outcome).length;
  const splitNote = countOutcome("split") > 0 ? `, ${countOutcome("split")} split` : "";
  const order = version.order === "unspecified" ? "" : capitalizeFirst(getValueLabel("order", version.order));
  return createElement(
    "div",
    { class: "version", "data-order": version.order },
    createElement(
      "p",
      { class: "order" },
      order,
      createElement("span", {}, `${countOutcome("predicted")} of ${targets.length} predicted${splitNote}`),
    ),
    line,
    renderSpanScores(version),
  );
}

// A region is scored as a whole, so its surprisal is not the sum of its shaded words'.
function renderSpanScores(version) {
  const getModelRows = (table) => getGroupRows(table, version.index).filter((row) => row.model === state.model);
  const renderEntry = (name, words, bits) =>
    createElement("li", {}, `${name}: `, createElement("i", { lang: "it" }, words), `, ${formatNumber(bits)} bits`);
  const entries = [
    ...getModelRows(explorerData.regions).map((row) =>
      renderEntry(`Region “${row.region}”, as a whole`, row.text, row.surprisal_bits),
    ),
    ...getModelRows(explorerData.alternatives).map((row) =>
      renderEntry(`In place of “${row.original}”`, row.alternative, row.surprisal_bits),
    ),
  ];
  return entries.length > 0 && createElement("ul", { class: "slots" }, entries);
}

function renderCard({ sentence, match: { highlights }, selectedIndices }) {
  const renderContext = (side, text) =>
    text && createElement("p", { class: "context" }, `${side}: `, createElement("i", { lang: "it" }, text));
  const levels = [...filterForm.querySelectorAll('[data-column^="factor"]')].flatMap((select) =>
    [...new Set(sentence.versions.map((version) => version[select.name]))]
      .filter(Boolean)
      .map((level) => `${getFieldLabel(select)}: ${level}`),
  );
  const effect = getMean(sentence, "order_effect_bits", state.model);
  return createElement(
    "li",
    { class: "sentence", "data-id": sentence.sentence_id },
    createElement(
      "p",
      { class: "about" },
      createElement("b", {}, highlightMatches(Array.from(sentence.sentence_id), highlights.at(-2))),
      [sentence.genre, ...levels, ...sentence.constructions]
        .filter(Boolean)
        .map((text) => createElement("span", { class: "tag" }, text)),
      sentence.source &&
        createElement("span", { class: "source" }, highlightMatches(Array.from(sentence.source), highlights.at(-1))),
      explorerData.models.length > 1 && createElement("span", { class: "source model" }, state.model),
      effect !== null &&
        createElement("span", { class: "effect" }, `Order effect ${effect > 0 ? "+" : ""}${formatNumber(effect)} bits`),
    ),
    renderContext("Before", sentence.before),
    createElement(
      "div",
      { class: "versions" },
      sentence.versions.map((version, index) => renderVersion(version, highlights[index], selectedIndices)),
    ),
    renderContext("After", sentence.after),
    sentence.warnings.map((message) =>
      createElement("p", { class: "warning" }, createElement("b", {}, "Warning: "), message),
    ),
  );
}

getById("shades").append(
  ...renderSwatches(
    [0, ...SURPRISAL_THRESHOLDS].map((from, shade) => {
      const to = SURPRISAL_THRESHOLDS[shade];
      return to ? `${from}–${to}` : `${from}+`;
    }),
  ),
);
