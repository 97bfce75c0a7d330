// Training, and its result in plain words.
import { ruleLine } from "./classes.js";
import {
  button,
  card,
  items,
  jobStatus,
  link,
  notes,
  notYet,
  pageLink,
  plainButton,
  quiet,
  row,
  textField,
  warning,
} from "./parts.js";
import { queueCard, TO_MEND } from "./queue.js";
import { showRows } from "./rows.js";
import { element } from "./shared.js";
import { act, app, attempt, className, countOf, linkTo, post, reload } from "./state.js";
import { language, say } from "./words.js";

const TARGETS = [0.8, 0.9, 0.95, 0.97, 0.99];

export function trainView({ classes, models: [latest], doubts, jobs, changes }) {
  if (!countOf("rows")) return notYet("needs_data", "to_data", "data");
  if (classes.length < 2) return notYet("needs_classes", "to_classes", "classes");
  if (!latest || jobs.train?.running) return trainingCard();
  const result = [resultCard(latest), doubts > 0 && doubtsCard()];
  // What there is to do comes first.
  const isDone = latest.changes === changes && !jobs.train?.problem;
  return isDone ? [...result, trainingCard()] : [trainingCard(), ...result];
}

function doubtsCard() {
  const ending = element("p", { className: "fine" }, say("doubts_done"));
  const made = queueCard(TO_MEND, say("doubts_title"), ending);
  made.append(row(plainButton("show_doubts", () => showRows({ only: "doubtful" }))));
  return made;
}

let saving = Promise.resolve();

/** Each takes effect at once, and before any training that is asked for after it. */
function save(settings) {
  saving = saving.then(() => attempt(() => post("settings", settings).then(reload)));
}

export function trainingCard() {
  const { models, jobs, changes, classes, rules, machine_labels: machine } = app.project;
  const title = say(models.length ? "train_again" : "step_train");
  if (jobs.train?.running) return card(title, jobStatus("train"), quiet(say("training_help")));
  const labelled = countOf("labelled");
  const counts = { labelled, machine, others: countOf("rows") - labelled };
  const facts = [
    (labelled || !machine) && say(labelled ? "will_learn" : "will_guess", counts),
    machine > 0 && say(labelled ? "will_learn_machine" : "will_copy_machine", counts),
  ];
  const isCurrent = models[0]?.changes === changes;
  const train = button("train", () => act(() => saving.then(() => post("train"))), {
    autofocus: !isCurrent,
    className: isCurrent ? "plain" : "",
  });
  const uncaught = classes.filter((each) => each.catch && !each.rows);
  const [vectors, aboutVectors] = vectorFields();
  return card(
    title,
    element("p", {}, sentences(facts.filter(Boolean))),
    models[0]?.is_outdated && warning(say("outdated", models[0])),
    uncaught.map((each) => warning(say("nothing_to_catch", { label: className(each) }))),
    rules.length > 0 && [element("h3", {}, say("its_rules")), items(rules.map(ruleLine))],
    jobStatus("train"),
    row(train, targetField(), vectors),
    aboutVectors,
    app.project.encoder && cascadeField(),
  );
}

function cascadeField() {
  const { cascade, encoder: name } = app.project;
  function onchange() {
    more.hidden = !box.checked;
    save({ cascade: box.checked });
  }
  const more = element("div", { hidden: !cascade }, quiet(say("cascade_help", { name })));
  const box = element("input", {
    id: "cascade",
    type: "checkbox",
    checked: Boolean(cascade),
    onchange,
  });
  return [row(element("label", {}, box, say("use_cascade"))), more];
}

function vectorFields() {
  const { vectors, vectors_to_download: name } = app.project;
  function onchange() {
    more.hidden = !box.checked;
    // Windows copies a path with quotes around it.
    const path = folder.value.trim().replace(/^"(.*)"$/, "$1");
    save({ vectors: box.checked ? path || "auto" : null });
  }
  const value = vectors === "auto" ? "" : (vectors ?? "");
  const folder = textField("vectors_folder", { value, onchange });
  const more = element(
    "div",
    { hidden: !vectors },
    name && quiet(say("vectors_download", { name })),
    row(folder),
  );
  const box = element("input", {
    id: "vectors",
    type: "checkbox",
    checked: Boolean(vectors),
    onchange,
  });
  return [element("label", {}, box, say("add_vectors")), more];
}

function targetField() {
  const kept = app.project.target?.[0];
  const shares = [...new Set([...TARGETS, kept])].filter(Boolean).sort();
  const list = element(
    "select",
    { id: "target", onchange: () => save({ target: Number(list.value) || null }) },
    new Option(say("target_automatic"), ""),
    shares.map((each) => new Option(`${+(100 * each).toFixed(1)}%`, each)),
  );
  list.value = kept ?? "";
  return element("label", { title: say("target_help") }, say("target_list"), list);
}

const sentences = (each) => each.join(language === "zh" ? "" : " ");
const worded = (messages) => sentences(messages.map((each) => each[language]));

export function resultCard(model) {
  const point = (title, text) =>
    element("div", {}, element("h3", {}, title), element("p", {}, text));
  const points = model.points.map(([title, said]) => point(title[language], worded(said)));
  return card(
    "",
    quiet(say("model_made", model)),
    element("h2", { id: "headline", className: "headline" }, model.headline[language]),
    element("div", { className: "points" }, points),
    notes(model.notes),
    decision(model),
    row(
      model.id === app.project.model && link("to_use", linkTo("use")),
      model.has_report && pageLink("open_report", `models/${model.id}/report`),
    ),
  );
}

/** A model that is in use is replaced only when a person says so. */
function decision({ id, against }) {
  const inUse = app.project.model;
  if (id === inUse) return null;
  const compared = against?.model === inUse && against;
  const use = button("use_new", () => act(() => post(`models/${id}/use`)));
  return [
    element("h3", {}, say("is_it_better")),
    compared &&
      element(
        "p",
        { id: "against", className: { better: "fine", worse: "warning" }[compared.verdict] ?? "" },
        worded(compared.sentences),
      ),
    compared && compared.verdict !== "unknown" && quiet(say("comparison_help")),
    row(use, element("span", { className: "quiet" }, say("still_in_use", { id: inUse }))),
  ];
}
