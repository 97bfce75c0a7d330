// Labelling: the picked rows, the ways to label many, and how far the labels have got.
import { colleaguesCard } from "./colleagues.js";
import { machineCard } from "./machine.js";
import { card, form, link, notYet, quiet, row, submitButton, textField, warning } from "./parts.js";
import { queueCard, TO_LABEL } from "./queue.js";
import { showRows } from "./rows.js";
import { barRow, byId, element, percent } from "./shared.js";
import { app, className, countOf, linkTo } from "./state.js";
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
    element(
      "div",
      { className: "stack" },
      queue,
      searchCard(),
      colleaguesCard(showLabelProgress),
      machineCard(),
    ),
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
    curve ? [curveChart(curve), quiet(curve.verdict[language])] : quiet(say("no_curve")),
    jobs.suggest?.running && quiet(say("suggesting")),
    jobs.suggest?.problem && warning(jobs.suggest.problem[language]),
  );
}

function drawn(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

/** It spans at least 20 points, so that a level curve looks level. */
function curveChart({ labels, scores }) {
  const top = Math.max(...scores);
  const span = Math.max(top - Math.min(...scores), 0.2);
  const points = labels.map((count, at) => ({
    x: (215 * count) / Math.max(...labels),
    y: 24 + (66 * (top - scores[at])) / span,
    count: count.toLocaleString(language),
    score: percent(scores[at]),
  }));
  const described = points.map(({ count, score }) => `${count}: ${score}`).join(say("between"));
  return drawn(
    "svg",
    { id: "curve", viewBox: "0 0 240 140", role: "img", "aria-label": described },
    drawn("path", { d: "M0 104H240" }),
    drawn("polyline", { points: points.map(({ x, y }) => `${x},${y}`).join(" ") }),
    ...points.flatMap(({ x, y, count, score }) => [
      drawn("circle", { cx: x, cy: y, r: 3.5 }),
      drawn("text", { x: x - 10, y: y - 10, class: "score" }, score),
      drawn("text", { x, y: 119 }, count),
    ]),
    drawn("text", { x: 120, y: 136 }, say("curve_axis")),
  );
}

function searchCard() {
  const field = textField("search_words", { type: "search", required: true });
  const search = (given) => showRows({}, given.search_words);
  return card(say("search_title"), form(search, row(field, submitButton("search"))));
}
