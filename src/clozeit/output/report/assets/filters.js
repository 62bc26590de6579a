// The filter form: its options, and the selection of the sentences that match it.

const CATEGORY_COLUMNS = ["band", "cause"]; // columns of the targets that have a filter of the same name
// Each option is [column, direction].
const SORT_OPTIONS = {
  effect: ["order_effect_bits", -1],
  "effect-rising": ["order_effect_bits", 1],
  surprisal: ["surprisal_bits", -1],
};

const filterForm = getById("filters");
const filters = filterForm.elements;

const passesWordFilter = (target) =>
  state.words === "doubtful" ? target.doubtful : !state.words || getOutcome(target) === state.words;

// Return the indices of the sentence's targets that pass the word filters, or null if none is active.
// One target must pass every filter, and also match the query if the query matched the text.
function selectTargets({ versions }, highlights) {
  const activeColumns = CATEGORY_COLUMNS.filter((name) => state[name]);
  if (!state.words && activeColumns.length === 0) return null;
  const hasTextMatch = versions.some((_, versionIndex) => highlights[versionIndex]?.size > 0);
  const matchesQuery = (target, versionIndex) =>
    !hasTextMatch ||
    createRange(target.start, target.end).some((letterIndex) => highlights[versionIndex].has(letterIndex));
  const passesFilters = (target) =>
    passesWordFilter(target) && activeColumns.every((name) => target[name] === state[name]);
  return versions
    .flatMap((version, versionIndex) =>
      getTargets(version, state.model).filter(
        (target) => passesFilters(target) && matchesQuery(target, versionIndex),
      ),
    )
    .map(({ index }) => index);
}

// Return the sentences that pass the filters: whole-word matches first, then sorted by the selected mean.
function filterSentences() {
  const terms = parseQuery(state.search);
  const filteredColumns = getActiveFilters().flatMap((field) => field.dataset.column ?? []);
  const [column, direction] = SORT_OPTIONS[state.sort] ?? [];
  const excludesPoems = shouldExcludePoems();
  const getSortKey = (mean) => (mean === null ? Number.MAX_VALUE : direction * mean);
  return sentences
    .filter((sentence) => !excludesPoems || !poemSentenceIds.has(sentence.sentence_id))
    .filter((sentence) =>
      filteredColumns.every((name) => sentence.versions.some((version) => version[name] === state[name])),
    )
    .filter((sentence) => !state.construction || sentence.constructions.includes(state.construction))
    .filter((sentence) => !state.warned || sentence.warnings.length > 0)
    .map((sentence) => ({
      sentence,
      match: terms.length ? searchTexts(terms, getSearchIndexes(sentence)) : { isWholeWord: true, highlights: [] },
      key: getSortKey(getMean(sentence, column, state.model)),
    }))
    .filter(({ match }) => match)
    .map((result) => ({ ...result, selectedIndices: selectTargets(result.sentence, result.match.highlights) }))
    .filter(({ selectedIndices }) => selectedIndices?.length !== 0)
    .sort((a, b) => b.match.isWholeWord - a.match.isWholeWord || a.key - b.key);
}

const getActiveFilters = () => [...filters].filter((field) => field.name !== "model" && state[field.name]);
const shouldExcludePoems = () => getActiveFilters().length === 0 && !poemSentenceIds.has(getListedSentenceId());
const getFieldLabel = (field) => field.closest("label").querySelector("span").textContent;

const hasTruthyValue = (table, name) => table.columns[name]?.values.some(Boolean) ?? false;
populateSelect(filters.model, explorerData.models);
for (const select of filterForm.querySelectorAll("[data-column]"))
  populateSelect(select, explorerData.versions.columns[select.dataset.column].texts);
populateSelect(filters.construction, sentences.flatMap((sentence) => sentence.constructions).sort());
for (const name of CATEGORY_COLUMNS) {
  const presentValues = Object.keys(explorerData.values[name]).filter((value) =>
    explorerData.targets.columns[name].texts.includes(value),
  );
  populateSelect(filters[name], presentValues, (value) => getValueLabel(name, value));
}
if (!hasTruthyValue(explorerData.targets, "doubtful"))
  for (const element of document.querySelectorAll(".if-doubtful")) element.remove();
if (!sentences.some((sentence) => sentence.versions.length > 1))
  for (const element of document.querySelectorAll(".if-pairs")) element.remove();
filters.warned.closest("label").hidden = !sentences.some((sentence) => sentence.warnings.length > 0);
