// Naming, describing and merging the classes; rules; and the classes that must be caught.
import {
  card,
  classList,
  form,
  items,
  main,
  onward,
  plainButton,
  quiet,
  row,
  textField,
} from "./parts.js";
import { element } from "./shared.js";
import { act, app, attempt, countOf, namesOf, post, reload } from "./state.js";
import { language, say } from "./words.js";

const submit = (word, className = "plain") =>
  element("button", { id: `submit-${word}`, className }, say(word));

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
    classes.length > 1 && card(say("merge_title"), quiet(say("merge_help")), merging()),
    classes.length > 1 && card(say("rules_title"), quiet(say("rules_help")), rules(project)),
  ];
}

function classTable({ classes }) {
  const fields = ["name", "description", "parent", "catch"];
  const head = element(
    "tr",
    {},
    [...fields, "rows"].map((field) => element("th", {}, say(`class_${field}`))),
  );
  const rows = classes.map((each) => {
    const remove =
      !each.rows &&
      plainButton(
        "delete",
        () => act(() => post(`classes/${each.id}/delete`)),
        `delete-${each.id}`,
      );
    const cells = [
      ...fields.map((field) => classField(each, field)),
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
      const change = { [field]: isShare ? input.value / 100 || null : input.value };
      if (!(await attempt(() => post(`classes/${own.id}`, change).then(reload))))
        return app.redraw();
      for (const option of document.querySelectorAll(`option[value="${own.id}"]`))
        option.text = namesOf([own.id])[0];
    },
  });
  return input;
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
    (given) => act(() => post("classes", { lines: given.lines.split(/\r?\n/) })),
    label,
    lines,
    row(submit("add_classes", classes.length > 1 ? "plain" : "")),
  );
}

function severalBox({ multilabel }) {
  const onchange = ({ target }) => act(() => post("several", { allowed: target.checked }));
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
    const [[gone], [kept]] = [from, into].map((id) => namesOf([Number(id)]));
    if (gone && kept && from !== into && confirm(say("confirm_merge", { gone, kept })))
      act(() => post(`classes/${from}/merge`, { into }));
  }
  return form(
    merge,
    row(
      classList("merge_from", "merge_from"),
      "→",
      classList("merge_into", "merge_into"),
      submit("merge"),
    ),
  );
}

function rules(project) {
  const listed = project.rules.map(({ id, contains, unless, class: label }) => [
    main(
      say(unless ? "rule_unless" : "rule", {
        contains,
        unless,
        label: namesOf([label])[0] ?? say("send_to_review"),
      }),
    ),
    plainButton("delete", () => act(() => post(`rules/${id}/delete`)), `rule-${id}`),
  ]);
  const add = (given) =>
    act(() =>
      post("rules", {
        contains: given.contains,
        unless: given.unless,
        label: given.rule_class || null,
      }),
    );
  const fields = [
    textField("contains", { required: true }),
    textField("unless"),
    "→",
    classList("rule_class", "send_to_review"),
  ];
  return [items(listed), form(add, row(fields, submit("add_rule")))];
}
