// The sentences, each with its versions (one per word order) and their targets.

const sentenceById = readSentences();
const sentences = [...sentenceById.values()];
const poemSentenceIds = new Set(poemData.sentences); // rendered as poems, and listed only under a search or a filter

function readSentences() {
  const sentenceById = new Map();
  const versions = createRange(0, explorerData.versions.length).map((index) => {
    const version = { ...getRow(explorerData.versions, index), index, targets: [] };
    if (!sentenceById.has(version.sentence_id)) {
      const constructions = (version.construction ?? "")
        .split(";")
        .map((construction) => construction.trim())
        .filter(Boolean);
      sentenceById.set(version.sentence_id, {
        ...version,
        constructions,
        versions: [],
        warnings: [],
        means: new Map(),
      });
    }
    version.sentence = sentenceById.get(version.sentence_id);
    version.sentence.versions.push(version);
    return version;
  });
  for (const index of createRange(0, explorerData.targets.length))
    versions[getCell(explorerData.targets, "version", index)].targets.push(index);
  for (const means of getAllRows(explorerData.means)) sentenceById.get(means.sentence_id).means.set(means.model, means);
  for (const warning of getAllRows(explorerData.warnings))
    sentenceById.get(warning.sentence_id).warnings.push(warning.message);
  return sentenceById;
}

// Return the texts that a design adds to `version`: the heading of its item, and its alternatives.
const getDesignTexts = (version) => [
  ...(version.factor0 ? [`Item ${version.factor0}`] : []),
  ...getGroupRows(explorerData.alternatives, version.index).map((row) => row.alternative),
];

// Return the cached search indexes: each version's text first, and the id and the source last.
const getSearchIndexes = (sentence) =>
  (sentence.texts ??= [
    ...sentence.versions.map((version) =>
      buildSearchIndex(version.text, getGroupRows(explorerData.lemmas, version.index)),
    ),
    ...sentence.versions.flatMap(getDesignTexts).map((text) => buildSearchIndex(text)),
    buildSearchIndex(sentence.sentence_id),
    buildSearchIndex(sentence.source ?? ""),
  ]);

const getMean = (sentence, name, model) => sentence.means.get(model)?.[name] ?? null;

function getTargets(version, model) {
  const letters = Array.from(version.text); // offsets count code points, not UTF-16 units
  return version.targets
    .filter((index) => getCell(explorerData.targets, "model", index) === model)
    .map((index) => ({ ...getRow(explorerData.targets, index), index, version }))
    .map((target) => ({ ...target, word: letters.slice(target.start, target.end).join("") }))
    .sort((a, b) => a.start - b.start);
}

const findTarget = (version, model, targetId) =>
  getTargets(version, model).find((target) => target.target_id === targetId);

// Each candidate is one token, so a word of several tokens is "split", and not "missed".
const getOutcome = (target) => (target.hit ? "predicted" : target.n_pieces > 1 ? "split" : "missed");
