// Search ignores case, accents, punctuation and apostrophe variants.
// Indices count code points, like the offsets of the targets.

const APOSTROPHES = /[’‘`´]/g;
const SEPARATORS = /[\s.,;:!?…()[\]"“”«»/–—-]+/g;
const normalizeText = (text) =>
  text.replace(APOSTROPHES, "'").replace(SEPARATORS, " ").normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const isAccented = (text) => /\p{M}/u.test(text.normalize("NFD"));
const isLetter = (character) => /[\p{L}\p{N}]/u.test(character ?? "");

// `letterIndices` maps each UTF-16 unit of the normalized text to the code point that it came from.
function buildSearchIndex(text, lemmas = []) {
  const letters = Array.from(text);
  const normalized = letters
    .map(normalizeText)
    .map((units, index, allUnits) => (units === " " && allUnits[index - 1] === " " ? "" : units));
  const letterIndices = normalized.flatMap((units, index) => Array(units.length).fill(index));
  return {
    letters,
    normalized: normalized.join(""),
    letterIndices,
    lemmas: lemmas.map((form) => ({ ...form, lemma: normalizeText(form.lemma) })),
  };
}

// Split `query` into words and double-quoted phrases. An apostrophe after a final vowel is an accent: piu' is più.
function parseQuery(query) {
  const rawTerms = query.replace(APOSTROPHES, "'").match(/["“«][^"”»]+["”»]|[^\s"“”«»]+/g) ?? [];
  return rawTerms
    .map((term) => {
      const words = term
        .replace(SEPARATORS, " ")
        .trim()
        .replace(/^'(.*?)'?$/, "$1");
      const text = normalizeText(words).replace(/([aeiou])'(?= |$)/g, "$1");
      return { text, hasAccent: isAccented(words) || text !== normalizeText(words) };
    })
    .filter((term) => term.text);
}

function findMatches(term, { letters, normalized, letterIndices, lemmas }) {
  const matches = lemmas
    .filter((form) => form.lemma === term.text)
    .map(({ start, end }) => ({ start, end, isWholeWord: true }));
  for (let offset = normalized.indexOf(term.text); offset >= 0; offset = normalized.indexOf(term.text, offset + 1)) {
    const [start, end] = [letterIndices[offset], letterIndices[offset + term.text.length - 1] + 1];
    const isInsideWord = (index) => isLetter(letters[index - 1]) && isLetter(letters[index]);
    // An accented term is not a whole-word match of its unaccented form: è is not e.
    const matchesAccent =
      !term.hasAccent || isAccented(letters.slice(start, end).join("")) || normalizeText(letters[end] ?? "") === "'";
    matches.push({ start, end, isWholeWord: !isInsideWord(start) && !isInsideWord(end) && matchesAccent });
  }
  return matches;
}

// Return null unless every term occurs in one of `texts`. Otherwise return each text's indices to highlight:
// a term's whole-word matches if it has any, else its partial matches.
function searchTexts(terms, texts) {
  const result = { isWholeWord: true, highlights: texts.map(() => new Set()) };
  for (const term of terms) {
    const matches = texts.flatMap((text, textIndex) =>
      findMatches(term, text).map((match) => ({ ...match, textIndex })),
    );
    if (matches.length === 0) return null;
    const wholeWordMatches = matches.filter((match) => match.isWholeWord);
    result.isWholeWord &&= wholeWordMatches.length > 0;
    for (const { start, end, textIndex } of wholeWordMatches.length ? wholeWordMatches : matches) {
      for (const index of createRange(start, end)) result.highlights[textIndex].add(index);
    }
  }
  return result;
}

// Return the letters from `start` to `end` as strings and <mark> elements.
function highlightMatches(letters, highlights, start = 0, end = letters.length) {
  const runs = [];
  for (let index = start; index < end; index++) {
    const isMatch = highlights?.has(index) ?? false;
    if (runs.at(-1)?.isMatch !== isMatch) runs.push({ isMatch, text: "" });
    runs.at(-1).text += letters[index];
  }
  return runs.map(({ isMatch, text }) => (isMatch ? createElement("mark", {}, text) : text));
}
