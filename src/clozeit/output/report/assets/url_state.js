// The whole state of the page is in the URL fragment: #explorer?genre=news&sentence=n2&order=canonical&word=sera%231.
// The name before "?" is the section to scroll to. An event handler changes `state` only through `updateState`,
// and each view renders from `state`, so a reload, a sent link and Back all take the same path.

// The other parameters are the named fields of the forms that have `data-section`.
const NO_SELECTION = { in: "", sentence: "", order: "", word: "" }; // `in` is "poem", or empty for the sentence list
const FIELDLESS_DEFAULTS = { page: "", limit: "", ...NO_SELECTION };

const stateFields = [...document.querySelectorAll("form[data-section] [name]")];
const stateWatchers = [];
let state = {};
let lastTypedField = null; // consecutive keystrokes in one field share a history entry

// Call `render` whenever one of the parameters `names` changes.
const watchState = (names, render) => stateWatchers.push({ names, render });

function splitFragment(fragment) {
  const [section, query] = fragment.slice(1).split(/\?(.*)/s);
  return { section, parameters: new URLSearchParams(query) };
}

// Return the complete state for `parameters`. A value that is no option of its field gets the default.
function parseState(parameters = new URLSearchParams()) {
  const parsed = {};
  for (const [name, value] of Object.entries(FIELDLESS_DEFAULTS)) parsed[name] = parameters.get(name) ?? value;
  for (const field of stateFields) {
    const value = parameters.get(field.name);
    const options = [...(field.options ?? [])];
    const option =
      options.find((other) => other.value === value) ?? options.find((other) => other.defaultSelected) ?? options[0];
    parsed[field.name] = option?.value ?? value ?? "";
  }
  return parsed;
}

function formatFragment(section, newState) {
  const defaults = parseState();
  const entries = Object.entries(newState).filter(([name, value]) => value !== defaults[name]);
  return `#${section}${entries.length > 0 ? `?${new URLSearchParams(entries)}` : ""}`;
}

function renderState(newState) {
  const previousState = state;
  state = newState;
  lastTypedField = null;
  for (const field of stateFields) {
    if (field.type === "checkbox") field.checked = state[field.name] !== "";
    else if (field.value !== state[field.name]) field.value = state[field.name];
  }
  for (const { names, render } of stateWatchers) {
    if (names.some((name) => state[name] !== previousState[name])) render();
  }
}

// Apply `changes`, made in `section`, to the address and to the views.
function updateState(section, changes, replaceHistory = false) {
  const newState = parseState(new URLSearchParams({ ...state, ...changes }));
  const fragment = formatFragment(section, newState);
  if (replaceHistory || fragment === location.hash) history.replaceState({ isVisited: true }, "", fragment);
  else history.pushState({ isVisited: true }, "", fragment);
  renderState(newState);
}

// Bind the fields of `form` to their parameters. `getResets(name)` returns the other changes that a field causes.
function bindForm(form, getResets) {
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", ({ target: field }) => {
    const value = field.type === "checkbox" ? (field.checked ? "yes" : "") : field.value;
    updateState(form.dataset.section, { ...getResets(field.name), [field.name]: value }, field === lastTypedField);
    if (field.type === "search") lastTypedField = field;
  });
}

const getFieldNames = (form) => stateFields.filter((field) => field.form === form).map((field) => field.name);

// Return the default of each field of `form` but the model, which the whole page shares.
function getFormDefaults(form) {
  const defaults = parseState();
  const names = getFieldNames(form).filter((name) => name !== "model");
  return Object.fromEntries(names.map((name) => [name, defaults[name]]));
}
