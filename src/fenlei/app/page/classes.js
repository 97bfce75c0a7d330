// Naming, describing and merging the classes; rules; and the classes that must be caught.
import {
  card,
  classList,
  draft,
  form,
  items,
  main,
  onward,
  plainButton,
  quiet,
  row,
  submitButton,
  textField,
} from "./parts.js";
import { element } from "./shared.js";
import {
  act,
  app,
  attempt,
  change,
  classColumns,
  countOf,
  namesOf,
  post,
  reload,
} from "./state.js";
import { topicsCard } from "./topics.js";
import { language, say } from "./words.js";

const TYPING_MS = 250;

export function classesView(project) {
  const { classes } = project;
  const isLabelled = countOf("rows") > 0 && countOf("labelled") === countOf("rows");
  return [
    card(
      say("classes_title"),
      quiet(say("classes_help")),
      classes.length > 0 && classTable(project),
      adding(classes),
      severalBox(project),
    ),
    classes.length > 1 && (isLabelled ? onward("to_train", "train") : onward("to_label", "label")),
    countOf("rows") > 0 && topicsCard(),
    classes.length > 1 && card(say("merge_title"), quiet(say("merge_help")), merging()),
    classes.length > 1 && card(say("rules_title"), quiet(say("rules_help")), rules(project)),
  ];
}

function classTable({ classes }) {
  const fields = ["name", "description", "parent", "catch"];
  const columns = classColumns();
  const head = element(
    "tr",
    {},
    [...fields.map((field) => say(`class_${field}`)), ...columns, say("class_rows")].map((title) =>
      element("th", {}, title),
    ),
  );
  const rows = classes.map((each) => {
    const remove =
      !each.rows &&
      plainButton(
        "delete",
        () => act(() => change(`classes/${each.id}/delete`)),
        `delete-${each.id}`,
      );
    const cells = [
      ...fields.map((field) => classField(each, field)),
      ...columns.map((column, at) => otherField(each, column, at)),
      each.rows.toLocaleString(language),
      remove,
    ];
    return element(
      "tr",
      {},
      cells.map((cell) => element("td", {}, cell)),
    );
  });
  return [
    element("div", { className: "scrolls" }, element("table", { className: "fields" }, head, rows)),
    quiet(say("catch_help")),
  ];
}

/** Saved as it is left, with no redrawing, so that typing can go on in the next one. */
function classField(own, field) {
  const isShare = field === "catch";
  const input = element("input", {
    id: `${field}-${own.id}`,
    ariaLabel: `${own.name}: ${say(`class_${field}`)}`,
    value: isShare ? own.catch && +(100 * own.catch).toFixed(4) : own[field],
    ...(isShare
      ? { type: "number", min: 1, max: 99.9, step: "any" }
      : { type: "text", maxLength: field === "description" ? 2000 : 255 }),
    async onchange() {
      if (!input.reportValidity()) return;
      const edit = { [field]: isShare ? input.value / 100 || null : input.value };
      if (!(await attempt(() => change(`classes/${own.id}`, edit).then(reload))))
        return app.redraw();
      for (const option of document.querySelectorAll(`option[value="${own.id}"]`))
        option.text = namesOf([own.id])[0];
    },
  });
  return input;
}

function otherField({ id, name, fields }, column, at) {
  const save = (cell) => change(`classes/${id}`, { fields: { [column]: cell } }).then(reload);
  return element("input", {
    id: `column-${at}-${id}`,
    type: "text",
    ariaLabel: `${name}: ${column}`,
    value: fields[column] ?? "",
    maxLength: 2000,
    onchange: ({ target }) => attempt(() => save(target.value)),
  });
}

function adding(classes) {
  const lines = element("textarea", {
    id: "lines",
    name: "lines",
    rows: classes.length ? 2 : 5,
    required: true,
    autofocus: !classes.length,
  });
  const label = element("h3", {}, element("label", { htmlFor: "lines" }, say("new_classes")));
  return form(
    (given, taken) =>
      act(() => change("classes", { lines: given.lines.split(/\r?\n/) }).then(taken)),
    label,
    draft(lines),
    quiet(say("paste_help")),
    quiet(say("other_columns_help")),
    row(submitButton("add_classes", classes.length > 1 ? "plain" : "")),
  );
}

function severalBox({ multilabel }) {
  const onchange = ({ target }) => act(() => post("settings", { multilabel: target.checked }));
  return row(
    element(
      "label",
      {},
      element("input", { id: "several", type: "checkbox", checked: Boolean(multilabel), onchange }),
      say("several"),
    ),
  );
}

function merging() {
  function merge({ merge_from: from, merge_into: into }) {
    if (from && into && from !== into) act(() => change(`classes/${from}/merge`, { into }));
  }
  return form(
    merge,
    row(
      classList("merge_from", "merge_from"),
      "→",
      classList("merge_into", "merge_into"),
      submitButton("merge"),
    ),
  );
}

/** With how many rows it matches, once that is known. */
export function ruleLine({ contains, unless, class: id }) {
  const label = namesOf([id])[0] ?? say("send_to_review");
  const matches = element("span", { className: "quiet" });
  post("rules/matches", { contains, unless }).then(
    (found) => sayMatches(matches, found),
    () => {},
  );
  return [main(say(unless ? "rule_unless" : "rule", { contains, unless, label })), matches];
}

function sayMatches(place, { count }) {
  place.className = count ? "quiet" : "flag";
  place.textContent = say(count ? "rule_matches" : "rule_matches_none", { count });
}

function rules(project) {
  const listed = project.rules.map((rule) => [
    ruleLine(rule),
    plainButton("delete", () => act(() => change(`rules/${rule.id}/delete`)), `rule-${rule.id}`),
  ]);
  const [contains, unless] = [textField("rule_contains", { required: true }), textField("unless")];
  const typed = () => ({ contains: contains.value, unless: unless.value });
  const add = (given, taken) =>
    act(() => change("rules", { ...typed(), label: given.rule_class || null }).then(taken));
  const preview = element("div", { id: "rule-matches", ariaLive: "polite" });
  let typing;

  async function tryRule() {
    const rule = typed();
    const found = rule.contains && (await post("rules/matches", rule).catch(() => null));
    if (rule.contains !== contains.value || rule.unless !== unless.value) return;
    if (!found) return preview.replaceChildren();
    const count = element("p", {});
    sayMatches(count, found);
    const examples = found.examples.map((text) => element("p", { className: "quiet note" }, text));
    preview.replaceChildren(count, ...examples);
  }

  const label = draft(classList("rule_class", "send_to_review"));
  const made = form(add, row(contains, unless, "→", label, submitButton("add_rule")), preview);
  made.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(tryRule, TYPING_MS);
  });
  tryRule();
  return [items(listed), made];
}
