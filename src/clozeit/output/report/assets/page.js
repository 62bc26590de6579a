// The page as a whole: links and history, copy buttons, focus scrolling and printing. It starts the views.

// Return the element that `section` of the address points to: the open word, the selected card or the section.
function findDestination(section) {
  const selectedElement = section === getSelectionSection() && (getExpandedButton() ?? getSelectedCard());
  return selectedElement || getById(section);
}

// Open the <details> around `element`, and the one that holds all of its content.
function unfoldElement(element) {
  const innermost = element.querySelector(":scope > h2 + details:only-of-type, :scope > details:only-child") ?? element;
  for (let ancestor = innermost; ancestor; ancestor = ancestor.parentElement) {
    if (ancestor.matches("details")) ancestor.open = true;
  }
}

function revealSection(section) {
  const destination = findDestination(section);
  if (!destination) return;
  unfoldElement(destination);
  if (destination === getExpandedButton()) {
    destination.focus({ preventScroll: true });
    scrollPanelIntoView();
  } else {
    moveFocusTo(destination);
  }
}

// On Back and Forward the browser restores the scroll position. A new address has none to restore.
function restoreAddress(isVisited) {
  const { section, parameters } = splitFragment(location.hash);
  renderState(parseState(parameters));
  if (!isVisited) revealSection(section);
  else if (findDestination(section)) unfoldElement(findDestination(section));
  history.replaceState({ isVisited: true }, "");
}

// A link with parameters replaces the filters of its section. Any link preserves the rest of the state.
function followLink(link) {
  const { section, parameters } = splitFragment(link.hash);
  const form = [...document.forms].find((other) => other.dataset.section === section);
  const changes = Object.fromEntries(parameters);
  const resets = Object.keys(changes).length > 0 && { ...FIELDLESS_DEFAULTS, ...getFormDefaults(form) };
  updateState(section, { ...resets, ...changes });
  revealSection(section);
}

addEventListener("click", (event) => {
  const link = event.target.closest('a[href^="#"]');
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  followLink(link);
});
addEventListener("popstate", (event) => restoreAddress(event.state?.isVisited));
// The browser restores the form values and the scroll position of a reloaded page after this script has run.
addEventListener("load", () => restoreAddress(false));

for (const button of document.querySelectorAll("button[data-copy]")) {
  button.hidden = false;
  button.addEventListener("click", async () => {
    const passage = getById(button.dataset.copy);
    getSelection().selectAllChildren(passage);
    try {
      await navigator.clipboard.writeText(passage.innerText);
      button.textContent = "Copied";
    } catch {
      button.textContent = "Selected: now copy it"; // the browser may deny local files access to the clipboard
    }
  });
}

// A browser does not scroll a focused element that is in the viewport, even if the sticky menu covers it.
addEventListener("focusin", ({ target }) => {
  const menu = document.querySelector("nav");
  if (menu.contains(target) || !target.matches(":focus-visible")) return;
  const [targetBox, menuBox] = [target.getBoundingClientRect(), menu.getBoundingClientRect()];
  if (targetBox.top < menuBox.bottom && targetBox.bottom > menuBox.top)
    scrollBy(0, targetBox.top - menuBox.bottom - SCROLL_MARGIN);
});

prepareForPrint(() => {
  const foldedDetails = [...document.querySelectorAll("details:not([open], .screen-only)")];
  for (const details of foldedDetails) details.open = true;
  return () => foldedDetails.forEach((details) => (details.open = false));
});

// The panel is rendered last, because it belongs to a word that another view renders.
watchState(Object.keys(parseState()), updatePanel);
restoreAddress(false);
