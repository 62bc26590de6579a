// Filtering and sorting of a design's items. The HTML contains them all, so it is readable without JavaScript.

const INITIAL_ITEM_LIMIT = 12;

const [itemForm, itemList, moreItemsButton] = ["item-filters", "item-list", "more-items"].map(getById);
const itemCards = [...itemList.children];

const getItemLimit = () => Math.max(parseInt(state.limit, 10) || 0, INITIAL_ITEM_LIMIT);
const getEffectElement = (card) => card.querySelector(`[data-effect="${state.effect}"]`);

// A query that is an item's name, with or without "Item", finds that item alone.
function searchItems(query) {
  const name = normalizeText(query).trim();
  const namedCards = itemCards.filter((card) =>
    [card.dataset.item, card.querySelector("h3").textContent].some((text) => normalizeText(text).trim() === name),
  );
  if (namedCards.length > 0) return namedCards;
  const terms = parseQuery(query);
  const getIndexes = (card) =>
    (card.searchIndexes ??= [...card.querySelectorAll("h3, .said, .alternative")].map((element) =>
      buildSearchIndex(element.textContent),
    ));
  return terms.length > 0 ? itemCards.filter((card) => searchTexts(terms, getIndexes(card))) : [...itemCards];
}

function renderItems() {
  let cards = searchItems(state.item);
  if (state.against) cards = cards.filter((card) => getEffectElement(card)?.hasAttribute("data-goes-against"));
  const direction = { lowest: 1, highest: -1 }[state.by];
  // An item that lacks the effect comes last.
  const getSortKey = (card) =>
    getEffectElement(card) ? direction * getEffectElement(card).dataset.estimate : Number.MAX_VALUE;
  if (direction) cards.sort((a, b) => getSortKey(a) - getSortKey(b));
  itemList.replaceChildren(...cards.slice(0, getItemLimit()));
  moreItemsButton.hidden = cards.length <= getItemLimit();
  const limitNote = moreItemsButton.hidden ? "" : `; the first ${getItemLimit()} are shown`;
  getById("items-found").textContent = `${cards.length} of ${itemCards.length} items${limitNote}.`;
}

moreItemsButton.addEventListener("click", () => {
  const firstNewIndex = getItemLimit();
  updateState("items", { limit: `${4 * firstNewIndex}` });
  itemList.children[firstNewIndex].querySelector("a")?.focus();
});
itemForm.hidden = false;
bindForm(itemForm, () => ({ limit: "" }));
watchState([...getFieldNames(itemForm), "limit"], renderItems);
