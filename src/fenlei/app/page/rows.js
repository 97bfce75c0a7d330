// The table of all rows: finding any of them, and changing or clearing their labels.
import { button, card, classList, notYet, pager, plainButton, row, tag } from "./parts.js";
import { byId, call, element, keepingFocus } from "./shared.js";
import {
  app,
  attempt,
  change,
  className,
  countOf,
  labelOf,
  linkTo,
  pathOf,
  post,
  reload,
} from "./state.js";
import { say } from "./words.js";

const SOURCES = ["person", "colleague", "file", "model", "machine", "nobody"];
const KINDS = ["flagged", "doubtful", "unclassed"];
const FILTERS = ["file", "month", "label", "source", "only", "action"];
const TYPING_MS = 250;

// The other filters are in the address. These are not, since a browser keeps its addresses.
let searched = { project: "", words: "" };

/** Open the table with these filters. */
export function showRows(filters, words = "") {
  searched = { project: app.id, words };
  location.hash = linkTo("rows", `${new URLSearchParams(filters)}`);
}

export function rowsView() {
  if (!countOf("rows")) return notYet("needs_data", "to_data", "data");
  const given = new URLSearchParams(app.part);
  const filter = Object.fromEntries([...given].filter(([key]) => FILTERS.includes(key)));
  const results = element("div", { id: "matches" });
  let [page, latest] = [Number(given.get("page")) || 0, 0];
  if (searched.project !== app.id) searched = { project: app.id, words: "" };

  async function show(wanted = page) {
    const [own, asked] = [++latest, { ...filter, words: searched.words }];
    const found = await post("rows", { filter: asked, page: wanted });
    if (own !== latest || !results.isConnected || app.step !== "rows") return;
    page = found.page;
    app.part = `${new URLSearchParams({ ...filter, ...(page && { page }) })}`;
    history.replaceState(null, "", linkTo("rows", app.part));
    const turn = (to) => attempt(() => show(to)).then(() => scrollTo(0, 0));
    keepingFocus(() => results.replaceChildren(matches(found, asked, show, turn)));
  }

  function refilter(changes) {
    Object.assign(filter, changes);
    for (const key of FILTERS) if (!filter[key]) delete filter[key];
    attempt(() => show(0));
  }

  attempt(show);
  return card(say("step_rows"), filters(filter, refilter), results);
}

function filters(filter, refilter) {
  let typing;
  const words = element("input", {
    id: "words",
    type: "search",
    value: searched.words,
    placeholder: say("search_words"),
    ariaLabel: say("search_words"),
    autofocus: true,
    oninput() {
      searched.words = words.value;
      clearTimeout(typing);
      typing = setTimeout(refilter, TYPING_MS);
    },
  });
  function list(key, word, options) {
    const onchange = () => refilter({ [key]: made.value });
    const made = element(
      "select",
      { id: `filter-${key}`, ariaLabel: say(word), onchange },
      new Option(say(word), ""),
      options.map(([value, name]) => new Option(name, value)),
    );
    made.value = filter[key] ?? "";
    return options.length > 0 && made;
  }
  const { files, classes } = app.project;
  const read = files.filter((file) => file.reading).map(({ id, name }) => [id, name]);
  const months = [...new Set(files.flatMap((file) => file.months))].sort();
  const worded = (prefix, keys) => keys.map((key) => [key, say(`${prefix}_${key}`)]);
  const ofAction = plainButton("of_action", () => {
    ofAction.remove();
    refilter({ action: null });
  });
  return row(
    words,
    list("file", "any_file", read),
    list(
      "month",
      "any_month",
      months.map((month) => [month, month]),
    ),
    list(
      "label",
      "any_class",
      classes.map((each) => [each.id, className(each)]),
    ),
    list("source", "any_source", worded("source", SOURCES)),
    list("only", "any_kind", worded("only", KINDS)),
    filter.action && ofAction,
  );
}

function matches(found, filter, show, turn) {
  const { rows, total, labelled } = found;
  if (!total) return element("p", { className: "empty" }, say("no_matches"));
  const tickBox = (word, more) =>
    element("input", { type: "checkbox", ariaLabel: say(word), onchange: update, ...more });
  const boxes = rows.map(() => tickBox("tick_row"));
  const all = tickBox("tick_page", {
    id: "tick_page",
    onchange() {
      for (const box of boxes) box.checked = all.checked;
      update();
    },
  });
  const beyond = element("input", { id: "tick_all", type: "checkbox", onchange: update });
  const beyondField = element("label", {}, beyond, say("tick_all", { total }));
  const classes = classField(update);
  const count = element("strong", { id: "ticked" });
  const give = button("label_ticked", () => save(classes.chosen()), { className: "small" });
  const clear = plainButton("clear_ticked", () => save(null));
  const ticked = () => rows.filter((_, at) => boxes[at].checked);

  function update() {
    const { length } = ticked();
    all.checked = length === rows.length;
    beyondField.hidden = !all.checked || total === length;
    beyond.checked &&= !beyondField.hidden;
    count.textContent = say(length ? "ticked" : "tick_some", {
      count: beyond.checked ? total : length,
    });
    [give.disabled, clear.disabled] = [!length || !classes.chosen(), !length];
  }

  function save(ids) {
    const asked = { total, labelled, label: ids && labelOf(ids) };
    if (beyond.checked && !confirm(say(ids ? "confirm_label_all" : "confirm_clear_all", asked)))
      return;
    const revisions = Object.fromEntries(ticked().map(({ id, revision }) => [id, revision]));
    const [path, which] = beyond.checked
      ? ["rows/label-all", { filter, total, labelled }]
      : ["rows/label", { rows: revisions }];
    give.disabled = clear.disabled = true;
    attempt(() =>
      change(path, { ...which, classes: ids }, true).finally(() => reload().then(() => show())),
    ).then(() => byId("tick_page")?.focus({ preventScroll: true }));
  }

  update();
  const titles = ["as_text", "as_label", "given_by", "in_file"];
  const head = element(
    "tr",
    {},
    element("th", {}, all),
    titles.map((word) => element("th", {}, say(word))),
  );
  const body = rows.map((each, at) => tableRow(each, boxes[at]));
  return element(
    "div",
    {},
    element("div", { className: "row toolbar" }, count, beyondField, classes.field, give, clear),
    element("div", { className: "scrolls" }, element("table", { className: "rows" }, head, body)),
    pager(found, turn),
  );
}

/** `chosen` gives the ids, or null until a person has said which. */
function classField(onchange) {
  if (!app.project.multilabel) {
    const field = Object.assign(classList("give_class", "give_class"), { onchange });
    return { field, chosen: () => (field.value ? [Number(field.value)] : null) };
  }
  const named = app.project.classes.map((each) => [each.id, className(each)]);
  const boxes = [...named, [0, say("none_of_them")]].map(([value, name]) =>
    element("label", {}, element("input", { type: "checkbox", value, onchange }), name),
  );
  const field = element("div", { id: "give_class", className: "ticks" }, boxes);
  function chosen() {
    const ids = [...field.querySelectorAll(":checked")].map(({ value }) => Number(value));
    return ids.length ? ids.filter(Boolean) : null;
  }
  return { field, chosen };
}

function tableRow(own, box) {
  const { id, classes, source, file } = own;
  const text = element("span", {}, own.text);
  const whole = plainButton(
    "whole_text",
    () =>
      attempt(async () => {
        text.textContent = await (await call(pathOf(`rows/${id}`))).json();
        whole.remove();
      }),
    `whole-${id}`,
  );
  const kinds = [own.review && "flagged", own.is_doubtful && "doubtful"].filter(Boolean);
  const notes = kinds.map((kind) => say(`only_${kind}`));
  if (own.is_drawn && !classes) notes.push(say("drawn"));
  const cells = [
    box,
    [text, " ", own.is_cut && whole],
    classes && tag(labelOf(classes), source),
    [say(`source_${source}`), notes.map((note) => element("div", { className: "flag" }, note))],
    app.project.files.find((each) => each.id === file)?.name,
  ];
  function onclick({ target }) {
    if (!target.closest("input, button") && getSelection().isCollapsed) box.click();
  }
  return element(
    "tr",
    { id: `row-${id}`, onclick },
    cells.map((cell) => element("td", {}, cell)),
  );
}
