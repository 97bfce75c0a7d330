// Labelling: the picked rows, search, and how far the labels have got.
import {
  button,
  card,
  classList,
  form,
  items,
  link,
  main,
  notYet,
  plainButton,
  quiet,
  row,
  tag,
  textField,
  warnings,
} from "./parts.js";
import { queueCard, TO_LABEL } from "./queue.js";
import { barRow, byId, element, keepingFocus, percent } from "./shared.js";
import { app, attempt, className, countOf, linkTo, namesOf, post } from "./state.js";
import { language, say } from "./words.js";

const MOST_CLASSES_SHOWN = 12;

export function labelView({ classes }) {
  if (!countOf("rows")) return notYet("needs_data", "to_data", "data");
  if (classes.length < 2) return notYet("needs_classes", "to_classes", "classes");
  const queue = queueCard(
    TO_LABEL,
    say("label_title"),
    element("p", { className: "fine" }, say("all_labelled")),
  );
  const side = element(
    "aside",
    { className: "card" },
    element("div", { id: "progress" }, progress()),
    row(link("to_train", linkTo("train"))),
  );
  return element(
    "div",
    { className: "beside" },
    element("div", { className: "stack" }, queue, searchCard(queue.refresh)),
    side,
  );
}

export const showLabelProgress = () => byId("progress")?.replaceChildren(progress());

function progress() {
  const { classes, curve, jobs } = app.project;
  const largest = [...classes].sort((a, b) => b.rows - a.rows);
  const sizes = largest
    .slice(0, MOST_CLASSES_SHOWN)
    .map((each) =>
      barRow(
        className(each),
        each.rows / (largest[0].rows || 1),
        each.rows.toLocaleString(language),
      ),
    );
  const steps = curve?.labels.map((count, at) =>
    barRow(say("from_labels", { count }), curve.scores[at], percent(curve.scores[at])),
  );
  return element(
    "div",
    {},
    element(
      "strong",
      { id: "labelled", className: "figure" },
      countOf("labelled").toLocaleString(language),
    ),
    quiet(say("of_rows_labelled", { rows: countOf("rows") })),
    element("ul", { className: "bars" }, sizes),
    classes.length > sizes.length &&
      quiet(say("more_classes", { count: classes.length - sizes.length })),
    element("h3", {}, say("when_to_stop")),
    curve
      ? [element("ul", { id: "curve", className: "bars" }, steps), quiet(curve.verdict[language])]
      : quiet(say("no_curve")),
    jobs.suggest?.running && quiet(say("suggesting")),
    warnings(jobs.suggest?.problem && [jobs.suggest.problem]),
  );
}

function searchCard(changed) {
  const results = element("div", { id: "matches" });
  let [words, action] = ["", null];

  const search = () =>
    post("search", { words }).then((found) =>
      keepingFocus(() => results.replaceChildren(matches(found))),
    );

  function change(work) {
    attempt(async () => {
      action = await work();
      await search();
      if (document.activeElement === document.body) byId("search_words").focus();
    }).then((succeeded) => succeeded && changed());
  }

  function matches({ rows, total, unlabelled }) {
    const boxes = rows.map(({ label }) => element("input", { type: "checkbox", checked: !label }));
    const listed = rows.map(({ text, label }, at) => [
      main(element("label", {}, boxes[at], " ", text)),
      label && tag(namesOf(label).join(say("between")) || say("no_label")),
    ]);
    const multiple = Boolean(app.project.multilabel);
    const list = Object.assign(classList("give_class", !multiple && "give_class"), {
      multiple,
      required: !multiple,
    });
    const classes = () => [...list.selectedOptions].map(({ value }) => Number(value));
    const ticked = () =>
      Object.fromEntries(
        rows.filter((_, at) => boxes[at].checked).map(({ id, revision }) => [id, revision]),
      );
    const labelTicked = () =>
      list.reportValidity() &&
      Object.keys(ticked()).length &&
      change(() => post("labels", { rows: ticked(), classes: classes() }));
    const labelAll = () =>
      list.reportValidity() &&
      confirm(say("confirm_label_all", { count: unlabelled })) &&
      change(() => post("search/label", { words, classes: classes() }));
    return element(
      "div",
      {},
      quiet(say(total ? "matches" : "no_matches", { total, unlabelled, shown: rows.length })),
      total > 0 &&
        row(
          list,
          button("label_ticked", labelTicked, { className: "small" }),
          unlabelled > rows.length && plainButton("label_all", labelAll),
          action && plainButton("undo", () => change(() => post(`undo/${action}`)), "undo-search"),
        ),
      element("p", {}, items(listed)),
    );
  }

  function submit(given) {
    words = given.search_words;
    return attempt(search);
  }

  const field = textField("search_words", { type: "search", required: true });
  return card(
    say("search_title"),
    form(submit, row(field, element("button", { className: "plain" }, say("search")))),
    results,
  );
}
