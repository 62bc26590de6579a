// The sentence list: pagination, rendering and event handlers.

const PAGE_SIZE = 20;

const sentenceList = getById("sentence-list");
let listHasPoems = false; // whether the rendered list includes the sentences of the poems

const getPageIndex = () => (parseInt(state.page, 10) || 1) - 1;
const formatPageParameter = (pageIndex) => (pageIndex > 0 ? `${pageIndex + 1}` : "");
// Return the changes that show the page `pageIndex`. A word that is open in the poem stays open.
const getPageChanges = (pageIndex) => ({ page: formatPageParameter(pageIndex), ...(!state.in && NO_SELECTION) });

// The status line lists the active filters, since the print layout hides the form.
function formatStatus(results, pageResults) {
  const filterLabels = getActiveFilters().map((field) => {
    const name = getFieldLabel(field);
    return field.type === "checkbox" ? name : `${name}: ${field.selectedOptions?.[0].text ?? `“${field.value}”`}`;
  });
  const firstIndex = getPageIndex() * PAGE_SIZE;
  const partialMatchCount = results.filter(({ match }) => !match.isWholeWord).length;
  const rangeText =
    results.length > PAGE_SIZE
      ? `, showing ${formatInteger(firstIndex + 1)} to ${formatInteger(firstIndex + pageResults.length)}`
      : "";
  const hasHiddenPoems = filterLabels.length === 0 && results.length < sentences.length;
  const poemsNote =
    hasHiddenPoems && "The poems' sentences stand above, in their lines. A search or a filter lists them here too.";
  if (hasHiddenPoems && results.length === 0) return poemsNote;
  return [
    results.length
      ? `${formatInteger(results.length)} of ${formatInteger(sentences.length)} sentence${sentences.length > 1 ? "s" : ""}${rangeText}`
      : "No sentence matches",
    partialMatchCount > 0 &&
      `${formatInteger(results.length - partialMatchCount)} with the whole word, then ${formatInteger(partialMatchCount)} with a part of a word`,
    ...filterLabels,
    state.model,
    poemsNote,
  ]
    .filter(Boolean)
    .join(" · ");
}

function renderList() {
  const results = filterSentences();
  listHasPoems = !shouldExcludePoems();
  const pageCount = Math.max(1, Math.ceil(results.length / PAGE_SIZE));
  const selectedIndex = results.findIndex(({ sentence }) => sentence.sentence_id === getListedSentenceId());
  const pageIndex =
    selectedIndex < 0 ? Math.min(Math.max(getPageIndex(), 0), pageCount - 1) : Math.floor(selectedIndex / PAGE_SIZE);
  state.page = formatPageParameter(pageIndex); // a link to a sentence does not name its page
  const pageResults = results.slice(pageIndex * PAGE_SIZE, (pageIndex + 1) * PAGE_SIZE);
  sentenceList.replaceChildren(...pageResults.map(renderCard));
  getById("found").textContent = formatStatus(results, pageResults);
  getById("clear").hidden = getActiveFilters().length === 0;
  getById("pager").hidden = pageCount === 1;
  getById("page").textContent = `Page ${pageIndex + 1} of ${formatInteger(pageCount)}`;
  getById("previous").disabled = pageIndex === 0;
  getById("next").disabled = pageIndex === pageCount - 1;
}

function shiftPage(step) {
  updateState("explorer", getPageChanges(getPageIndex() + step));
  getById("found").focus();
  filterForm.scrollIntoView();
}

// Left and right move to the adjacent word; up and down move to the same word in the other order.
bindWordKeys(sentenceList, (button, key) => {
  const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1 }[key];
  const isHorizontal = key === "ArrowLeft" || key === "ArrowRight";
  const buttons = isHorizontal
    ? [...sentenceList.querySelectorAll(".target")]
    : [...button.closest(".sentence").querySelectorAll(".target")].filter(
        (other) => other.dataset.target === button.dataset.target,
      );
  return buttons[buttons.indexOf(button) + step];
});
getById("clear").addEventListener("click", () => {
  updateState("explorer", { ...getFormDefaults(filterForm), ...getPageChanges(0) });
  getById("found").focus();
});
getById("skip").addEventListener("click", () => moveFocusTo(getById("list-end")));
getById("previous").addEventListener("click", () => shiftPage(-1));
getById("next").addEventListener("click", () => shiftPage(1));
// The word stays open when the model changes, so that the models can be compared on it.
bindForm(filterForm, (name) => name !== "model" && getPageChanges(0));
watchState([...getFieldNames(filterForm), "page"], renderList);
// Opening a word of a displayed sentence leaves the list as it is.
watchState(["in", "sentence"], () => {
  const isCardMissing = getListedSentenceId() && !getSelectedCard();
  if (isCardMissing || listHasPoems === shouldExcludePoems()) renderList();
});
