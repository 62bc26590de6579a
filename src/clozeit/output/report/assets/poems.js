// The poem view. Its words are the explorer's targets, and open the same panel.

const TOP_SURPRISAL_COUNT = 8;

const [poemView, poemForm] = ["poem", "poem-choices"].map(getById);
const poemByName = new Map(poemData.poems.map((poem) => [poem.name, poem]));

const getColorScale = () => poemData.color_scales[state.shade];
const getLineNumber = (button) => Number(button.closest(".verse").dataset.line);

// As ColorScale.get_shade: a darker shade is a harder word, and a word with no value is the hardest.
function getShade(value, { thresholds, is_inverted }) {
  if (value === null) return thresholds.length;
  return thresholds.filter((threshold) => (is_inverted ? value < threshold : value >= threshold)).length;
}

function createPoemWord([line, start, end, sentenceId, order, targetId], letters) {
  const version = sentenceById.get(sentenceId).versions.find((other) => other.order === order);
  const target = findTarget(version, state.model, targetId);
  const [text, colorScale] = [letters.slice(start, end).join(""), getColorScale()];
  const description = `line ${line}, ${colorScale.label}: ${formatField(colorScale.column, target)}`;
  const shade = getShade(target[colorScale.column], colorScale);
  const button = createTargetButton(target, [`shade-${shade}`], description, text);
  button.tabIndex = -1;
  return { line, start, end, text, target, button };
}

function renderVerse([number, stanza, text], [previousNumber, previousStanza] = [0, stanza], lineWords) {
  const [letters, line] = [Array.from(text), createElement("span", { class: "line-text", lang: "it" })];
  let offset = 0;
  for (const word of lineWords) {
    const punctuation = getTrailingPunctuation(letters, word.end);
    const [, before, elided] = letters
      .slice(offset, word.start)
      .join("")
      .match(/^(.*?)(\p{L}+'|[«“(])?$/su);
    line.append(before, createElement("span", { class: "tied" }, elided, word.button, punctuation));
    offset = word.end + punctuation.length;
  }
  line.append(letters.slice(offset).join(""));
  return [
    renderMissingLines(previousNumber + 1, number - 1),
    createElement(
      "p",
      { class: stanza === previousStanza ? "verse" : "verse opens-stanza", "data-line": number },
      createElement("span", { class: "line-number" }, `${number}`),
      line,
    ),
  ];
}

const renderMissingLines = (first, last) =>
  first <= last &&
  createElement(
    "p",
    { class: "missing-lines hint" },
    first === last ? `Line ${first} is not in the study.` : `Lines ${first} to ${last} are not in the study.`,
  );

function renderSurprisingWords(words) {
  const ranked = [...words].sort((a, b) => b.target.surprisal_bits - a.target.surprisal_bits);
  const renderEntry = (word) => {
    const { cause, surprisal_bits } = word.target;
    const button = createElement("button", { type: "button", lang: "it" }, word.text);
    button.addEventListener("click", () => openPanel(word.button));
    return createElement(
      "li",
      {},
      button,
      createElement("span", { class: "bits" }, formatNumber(surprisal_bits)),
      createElement("small", {}, `line ${word.line}; cause: ${getValueLabel("cause", cause)}`),
    );
  };
  return createElement(
    "aside",
    { class: "surprising" },
    createElement("h4", {}, "Most surprising, in bits"),
    createElement("ol", {}, ranked.slice(0, TOP_SURPRISAL_COUNT).map(renderEntry)),
  );
}

function renderPoemDownloads(poem) {
  const links = (poem.downloads[state.shade] ?? []).map(({ file_name, uri, label }) => [
    " ",
    createElement("a", { download: file_name, href: uri }, label),
  ]);
  return links.length > 0 && createElement("p", { class: "downloads screen-only" }, "Download this figure", links);
}

function renderPoem(poem) {
  const letters = new Map(poem.lines.map(([number, , text]) => [number, Array.from(text)]));
  const words = poem.words.map((word) => createPoemWord(word, letters.get(word[0])));
  words[0].button.tabIndex = 0;
  const lines = poem.lines.map((line, index) => {
    const lineWords = words.filter((word) => word.line === line[0]);
    return renderVerse(line, poem.lines[index - 1], lineWords);
  });
  const credits = [poem.credit, explorerData.models.length > 1 && state.model].filter(Boolean);
  return createElement(
    "article",
    {},
    createElement(
      "div",
      { class: "poem-text" },
      createElement(
        "div",
        { class: "poem-title" },
        createElement("h3", { lang: "it" }, poem.name),
        createElement("span", { class: "source" }, credits.join(" · ")),
      ),
      lines,
      renderMissingLines(poem.lines.at(-1)[0] + 1, poem.length),
      renderPoemDownloads(poem),
    ),
    renderSurprisingWords(words),
  );
}

function renderPoemView() {
  const { label, ranges } = getColorScale();
  getById("poem-shade-label").textContent = `${label}:`;
  getById("poem-shades").replaceChildren(...renderSwatches(ranges));
  if (poemByName.has(state.poem)) poemView.replaceChildren(renderPoem(poemByName.get(state.poem)));
}

bindWordKeys(poemView, (button, key) => {
  const buttons = [...poemView.querySelectorAll(".target")];
  const [index, line] = [buttons.indexOf(button), getLineNumber(button)];
  if (key === "ArrowDown") return buttons.find((other) => getLineNumber(other) > line);
  if (key === "ArrowUp") {
    const previousLine = buttons.findLast((other) => getLineNumber(other) < line)?.closest(".verse");
    return previousLine?.querySelector(".target");
  }
  return buttons[{ ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: buttons.length - 1 }[key]];
});
// The poem is a single tab stop.
poemView.addEventListener("focusin", ({ target }) => {
  if (!target.matches(".target")) return;
  for (const button of poemView.querySelectorAll(".target")) button.tabIndex = button === target ? 0 : -1;
});
prepareForPrint(() => {
  const otherArticles = poemData.poems.filter((poem) => poem.name !== state.poem).map(renderPoem);
  poemView.append(...otherArticles);
  return () => otherArticles.forEach((article) => article.remove());
});

populateSelect(poemForm.elements.poem, poemByName.keys(), (name) => {
  const { lines, length } = poemByName.get(name);
  return lines.length < length ? `${name} (in part)` : name;
});
populateSelect(poemForm.elements.model, explorerData.models);
bindForm(poemForm, (name) => name === "poem" && state.in === "poem" && NO_SELECTION);
watchState(getFieldNames(poemForm), renderPoemView);
