// The one open word of the page, in a sentence card or in the poem: its button, its panel and the keyboard.

const SCROLL_MARGIN = 12; // in pixels

const targetByButton = new WeakMap();

const getSelectionSection = () => (state.in === "poem" ? "poems" : "explorer");
const getListedSentenceId = () => (state.in === "poem" ? "" : state.sentence);
const getSelectedCard = () => [...sentenceList.children].find((card) => card.dataset.id === getListedSentenceId());
const getExpandedButton = () => document.querySelector('.target[aria-expanded="true"]');
const getMenuHeight = () => document.querySelector("nav").offsetHeight;

function getSelectionForButton(button) {
  const { version, target_id } = targetByButton.get(button);
  const view = button.closest("#poem") ? "poem" : "";
  return { in: view, sentence: version.sentence_id, order: version.order, word: target_id };
}

// Return the buttons of the selected word, one for each order that its view displays.
const findSelectedButtons = () =>
  [...document.querySelectorAll(".target")].filter((button) => {
    const selection = getSelectionForButton(button);
    return ["in", "sentence", "word"].every((name) => selection[name] === state[name]);
  });

function createTargetButton(target, classNames, description, children) {
  const button = createElement(
    "button",
    {
      type: "button",
      class: ["target", ...classNames].filter(Boolean).join(" "),
      title: description,
      "aria-expanded": "false",
      "aria-label": `${target.word}: ${description}`,
      "data-target": target.target_id,
    },
    children,
  );
  targetByButton.set(button, target);
  button.addEventListener("click", () => (button === getExpandedButton() ? closePanel() : openPanel(button)));
  return button;
}

function updatePanel() {
  getById("detail")?.remove();
  getExpandedButton()?.setAttribute("aria-expanded", false);
  for (const word of document.querySelectorAll(".supporting, .counterpart"))
    word.classList.remove("supporting", "counterpart");
  const buttons = findSelectedButtons();
  const button = buttons.find((other) => targetByButton.get(other).version.order === state.order);
  if (!button) return;
  button.setAttribute("aria-expanded", true);
  for (const other of buttons) other.classList.toggle("counterpart", other !== button);
  const target = targetByButton.get(button);
  button.closest(".versions, .verse").after(renderPanel(target, closePanel));
  for (const { start } of getSupportingWords(target))
    button.closest(".version")?.querySelector(`[data-start="${start}"]`).classList.add("supporting");
}

// Scroll as much of the panel into view as possible without moving its word under the menu.
function scrollPanelIntoView() {
  const button = getExpandedButton();
  const wordTop = button.getBoundingClientRect().top;
  const blockTop = button.closest(".sentence, .verse").getBoundingClientRect().top;
  const { top, bottom } = getById("detail").getBoundingClientRect();
  const anchorTop = top - blockTop < innerHeight / 2 ? blockTop : wordTop;
  const overflow = Math.max(bottom + SCROLL_MARGIN - innerHeight, 0);
  scrollBy(0, Math.min(overflow, anchorTop - getMenuHeight() - SCROLL_MARGIN));
}

function openPanel(button, replaceHistory = false) {
  const top = button.getBoundingClientRect().top;
  updateState(button.closest("#poem") ? "poems" : "explorer", getSelectionForButton(button), replaceHistory);
  const expandedButton = getExpandedButton(); // the sentence list may have replaced `button`
  // Closing a panel further up must not move the word from under the pointer.
  scrollBy(0, expandedButton.getBoundingClientRect().top - top);
  scrollPanelIntoView();
  expandedButton.focus({ preventScroll: true });
}

// What the reader is looking at stays in position: the word, or the text after the panel if they have moved on.
function closePanel() {
  const [button, panel, focusedElement] = [getExpandedButton(), getById("detail"), document.activeElement];
  const isFocusLost = panel.contains(focusedElement) || focusedElement.contains(panel);
  const isFocusAfterPanel = panel.compareDocumentPosition(focusedElement) === Node.DOCUMENT_POSITION_FOLLOWING;
  const hasMovedOn = isFocusAfterPanel || panel.getBoundingClientRect().bottom < getMenuHeight();
  const getAnchorPosition = () =>
    hasMovedOn ? document.body.getBoundingClientRect().bottom : button.getBoundingClientRect().top;
  const position = Math.max(getAnchorPosition(), getMenuHeight() + SCROLL_MARGIN);
  updateState(getSelectionSection(), { order: "", word: "" }); // the sentence remains, for a reload to return to
  scrollBy(0, getAnchorPosition() - position);
  if (isFocusLost) button.focus({ preventScroll: true });
}

// Move between the words of `view` with the keys for which `findAdjacentButton(button, key)` returns one.
function bindWordKeys(view, findAdjacentButton) {
  view.addEventListener("keydown", (event) => {
    if (event.altKey || event.metaKey || !event.target.matches(".target")) return;
    const next = findAdjacentButton(event.target, event.key);
    if (!next) return;
    event.preventDefault();
    if (getExpandedButton() === event.target) openPanel(next, true);
    else next.focus();
  });
}

addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && getExpandedButton() && !target.matches('input[type="search"]')) closePanel();
});
