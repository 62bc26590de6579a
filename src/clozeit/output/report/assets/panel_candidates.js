// The panel's candidates: their lists in each word order, and the table of their scores.

const SCORE_COLUMNS = ["cosine", "morphological", "lexical", "syntactic", "semantic", "linguistic_score"];

function getCandidates(target) {
  const candidates = getGroupRows(explorerData.candidates, target.index);
  const best = candidates.find((candidate) => candidate.is_word && candidate.candidate === target.best_candidate);
  if (best) best.tag = target.hit ? "hit" : "best";
  return candidates;
}

const renderRank = (index) => renderValue("candidate_rank", `${index + 1}`, { class: "rank" });
const renderProbability = (column, row) => renderValue(column, formatPercent(row[column]));

// A token that would continue the word before the mask is displayed as -gli, to distinguish it from a word.
function renderCandidate({ candidate, is_word, tag }) {
  const isContinuation = is_word === 0 && /^\p{L}+$/u.test(candidate);
  const attributes = { class: isContinuation ? "word continuation" : "word", lang: "it" };
  return [
    renderValue("candidate", candidate.trim() || SPACE_SYMBOL, attributes),
    tag && createElement("span", { class: "tag" }, tag),
  ];
}

const renderCandidateEntry = (row) => [
  ...renderCandidate(row),
  " ",
  createElement("small", {}, renderProbability("probability", row)),
];
const renderAnswerEntry = (row) => [
  renderValue("answer", row.answer, { class: "word", lang: "it" }),
  " ",
  createElement("small", {}, renderProbability("cloze_probability", row)),
];

// Return the rows of the CSV file `fileStem`, in a column for each of `pairedTargets`, or false if there are none.
function renderCandidateList(fileStem, title, pairedTargets) {
  const isAnswers = fileStem === "answers";
  const lists = pairedTargets.map((target) =>
    fileStem === "candidates" ? getCandidates(target) : getGroupRows(explorerData[fileStem], target.index),
  );
  const renderCell = (row) =>
    createElement(
      "td",
      { class: row?.tag ? "best" : "" },
      row && (isAnswers ? renderAnswerEntry(row) : renderCandidateEntry(row)),
    );
  const rows = createRange(0, Math.max(...lists.map((list) => list.length))).map((index) =>
    createElement(
      "tr",
      {},
      createElement("th", { scope: "row" }, !isAnswers && renderRank(index)),
      lists.map((list) => renderCell(list[index])),
    ),
  );
  const attributes = { class: "candidate-list", "data-file": fileStem };
  return rows.length > 0 && renderTable(attributes, title, renderOrderHeaders(pairedTargets), rows);
}

const renderCandidateLists = (pairedTargets) => [
  renderCandidateList("candidates", "Candidates and their probability", pairedTargets),
  renderCandidateList("word_candidates", "Whole-word candidates", pairedTargets),
  renderCandidateList("answers", "Participants' answers, and the share who gave each", pairedTargets),
];

function renderScoreTable(target, isPaired) {
  const rows = getCandidates(target).map((candidate, index) =>
    createElement(
      "tr",
      { class: candidate.tag ? "best" : candidate.is_word ? "" : "fragment" },
      createElement("th", { scope: "row" }, renderRank(index), renderCandidate(candidate)),
      SCORE_COLUMNS.map((name) =>
        createElement("td", { class: "number" }, renderValue(name, formatNumber(candidate[name]))),
      ),
      createElement(
        "td",
        { class: "reason" },
        candidate.reason ? renderValue("reason", candidate.reason) : !candidate.is_word && "not a word",
      ),
    ),
  );
  const renderScoreHeader = (name) => {
    const { label, meaning, abbreviation } = explorerData.terms[name];
    const text = createElement("abbr", { title: `${label}: ${meaning}` }, abbreviation ?? label);
    return renderColumnHeader(text, { class: "number" });
  };
  const headers = [
    renderColumnHeader(getColumnLabel("candidate")),
    ...SCORE_COLUMNS.map(renderScoreHeader),
    renderColumnHeader(getColumnLabel("reason"), { class: "reason" }),
  ];
  const caption = isPaired && `In the ${getOrderLabel(target)} order`;
  return renderTable({ class: "candidates", "data-file": "candidates" }, caption, headers, rows);
}
