// Choosing classes by number key, by typing, or with the mouse.
import { element } from "./shared.js";
import { app, attempt, className, post, reload } from "./state.js";
import { say } from "./words.js";

const MOST_SHOWN = 60;
const folded = (text) => text.normalize("NFKC").toLowerCase().trim();
const DIGITS = "1234567890";

const startsWithDigit = ({ name }) => /^\d/.test(folded(name));

/** `choose` gets the ids. `keys` has what other keys do while nothing is typed. No key counts
 * unless the text `isInView`. */
export function chooser(choose, keys, isInView) {
  let [suggested, chosen, options, active, hidden] = [[], [], [], -1, 0];
  // The classes as they are on show, whatever another tab does. A class keeps its number.
  let [classes, numbered] = [[], []];
  const list = element("div", {
    id: "options",
    className: "options",
    role: "listbox",
    ariaLabel: say("step_classes"),
    onmousedown: (event) => event.preventDefault(), // The keys stay with the field.
  });
  const input = element("input", {
    id: "choose",
    type: "text",
    role: "combobox",
    ariaExpanded: "true",
    autocomplete: "off",
    spellcheck: false,
    placeholder: say("choose_hint"),
    ariaLabel: say("choose_hint"),
    onkeydown: pressed,
    oninput: typed,
  });
  input.setAttribute("aria-controls", "options");
  input.addEventListener("compositionend", typed);

  // Digits are taken from what arrives, and not from keys: an input method uses those keys itself.
  function typed({ isComposing }) {
    if (isComposing) return;
    const digit = input.value.normalize("NFKC");
    const meant = /^\d$/.test(digit) && classOfDigit(digit);
    if (!meant) filter();
    else if (isInView()) take(meant);
    else input.value = "";
  }

  function classOfDigit(digit) {
    const named = classes.filter(({ name }) => folded(name).startsWith(digit));
    return !numbered.length && named.length === 1 && folded(named[0].name) === digit
      ? named[0]
      : classes.find(({ id }) => id === numbered[DIGITS.indexOf(digit)]);
  }

  /** Where most names start with a digit, as codes such as 8140/3 do, digits are for typing. */
  function takeClasses() {
    classes = app.project.classes;
    const ids = new Set([...numbered, ...classes.map(({ id }) => id)]);
    numbered = 2 * classes.filter(startsWithDigit).length > classes.length ? [] : [...ids];
  }

  function pressed(event) {
    if (event.isComposing || event.keyCode === 229) return;
    const isAnswer =
      event.key === "Enter" || (!input.value && /^(\d|Arrow(Left|Right))$/.test(event.key));
    // A held key would go on to answer texts that nobody has read.
    if (isAnswer && (event.repeat || !isInView())) return event.preventDefault();
    const move = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (move) active = Math.max(0, Math.min(active + move, options.length - 1));
    else if (event.key === "Escape") reset(suggested, chosen);
    else if (event.key === "Enter" && options[active]) take(options[active]);
    else if (event.key === "Enter" && app.project.multilabel && chosen.length) choose(chosen);
    else if (!input.value && keys[event.key]) keys[event.key]();
    else return;
    event.preventDefault();
    show();
  }

  async function take({ id, name }) {
    input.value = "";
    async function create() {
      [id] = (await post("classes", { lines: [name] })).ids;
      await reload();
      takeClasses();
    }
    if (!id && !(await attempt(create))) return;
    input.focus();
    if (!app.project.multilabel) choose([id]);
    else chosen = chosen.includes(id) ? chosen.filter((each) => each !== id) : [...chosen, id];
    filter();
  }

  function filter() {
    const { multilabel } = app.project;
    const words = folded(input.value);
    const isMarked = ({ id }) => suggested.includes(id) || chosen.includes(id);
    const place = (each) => folded(each.name).indexOf(words) >>> 0;
    const found = classes.filter((each) => folded(className(each)).includes(words));
    options = words
      ? found.sort((a, b) => place(a) - place(b) || a.name.length - b.name.length)
      : found;
    options = options.filter((each, at) => at < MOST_SHOWN || isMarked(each));
    hidden = found.length - options.length;
    active = words ? 0 : multilabel ? -1 : options.findIndex(isMarked);
    if (words && !found.length) active = -1; // A slip of the hand must not make a class.
    if (words && !found.some((each) => folded(each.name) === words))
      options.push({ name: input.value.trim() });
    show();
  }

  function option(each, at) {
    const digit = !input.value && DIGITS[numbered.indexOf(each.id)];
    const marks = `${at === active ? "active" : ""} ${chosen.includes(each.id) ? "chosen" : ""}`;
    const facts = {
      id: `option-${at}`,
      role: "option",
      className: marks,
      title: each.description ?? "",
      onclick: () => take(each),
    };
    const ariaSelected = String(at === active || chosen.includes(each.id));
    const name = each.id ? className(each) : say("new_class", each);
    return element("span", { ...facts, ariaSelected }, digit && element("kbd", {}, digit), name);
  }

  function show() {
    list.replaceChildren(
      ...options.map(option),
      hidden
        ? element("span", { className: "quiet" }, say("type_for_more", { count: hidden }))
        : "",
    );
    input.setAttribute("aria-activedescendant", active < 0 ? "" : `option-${active}`);
  }

  function reset(likely, ticked = likely) {
    [suggested, chosen, input.value] = [likely, app.project.multilabel ? ticked : [], ""];
    takeClasses();
    filter();
  }

  return {
    parts: [input, list],
    reset,
    save: () => choose(chosen),
    focus: () => input.focus({ preventScroll: true }),
  };
}
