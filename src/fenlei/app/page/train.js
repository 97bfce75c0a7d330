// Training, and its result in plain words.
import {
  button,
  card,
  jobStatus,
  link,
  notYet,
  pageLink,
  quiet,
  row,
  textField,
  warnings,
} from "./parts.js";
import { queueCard, TO_MEND } from "./queue.js";
import { element } from "./shared.js";
import { act, app, countOf, linkTo, post } from "./state.js";
import { language, say } from "./words.js";

export function trainView({ classes, models: [latest], doubts, jobs }) {
  if (!countOf("rows")) return notYet("needs_data", "to_data", "data");
  if (classes.length < 2) return notYet("needs_classes", "to_classes", "classes");
  const isShown = latest && !jobs.train?.running;
  const mending = () =>
    queueCard(
      TO_MEND,
      say("doubts_title"),
      element("p", { className: "fine" }, say("doubts_done")),
    );
  return [trainingCard(), isShown && resultCard(latest), isShown && doubts > 0 && mending()];
}

export function trainingCard() {
  const { vectors, default_vectors: name, models, jobs, changes, target } = app.project;
  const title = say(models.length ? "train_again" : "step_train");
  if (jobs.train?.running) return card(title, jobStatus("train"), quiet(say("training_help")));
  const folder = textField("vectors_folder", { value: vectors === "auto" ? "" : (vectors ?? "") });
  const more = element(
    "div",
    { hidden: !vectors },
    quiet(say("vectors_download", { name })),
    row(folder),
  );
  const box = element("input", {
    id: "vectors",
    type: "checkbox",
    checked: Boolean(vectors),
    onchange: () => (more.hidden = !box.checked),
  });
  const kept = String(target?.[0] ?? "");
  const choices = [0.8, 0.9, 0.95, 0.97, 0.99].map(
    (each) => new Option(`${Math.round(100 * each)}%`, each),
  );
  const targets = element(
    "select",
    { id: "target" },
    new Option(say("target_automatic"), ""),
    choices,
  );
  targets.value = kept;
  const aim = () => (targets.value === kept ? {} : { target: Number(targets.value) || null });
  // Windows copies a path with quotes around it.
  const start = () =>
    act(() =>
      post("train", {
        ...aim(),
        vectors: box.checked ? folder.value.trim().replace(/^"(.*)"$/, "$1") || "auto" : null,
      }),
    );
  const labelled = countOf("labelled");
  const facts = say(labelled ? "will_learn" : "will_guess", {
    labelled,
    others: countOf("rows") - labelled,
  });
  const isCurrent = models[0]?.changes === changes;
  const train = button("train", start, {
    autofocus: !isCurrent,
    className: isCurrent ? "plain" : "",
  });
  return card(
    title,
    element("p", {}, facts),
    more,
    jobStatus("train"),
    row(
      train,
      element("label", {}, box, say("add_vectors")),
      element("label", {}, say("target_list"), targets),
    ),
  );
}

export function resultCard(model) {
  const worded = (sentences) =>
    sentences.map((each) => each[language]).join(language === "zh" ? "" : " ");
  const point = (title, text) =>
    element("div", {}, element("h3", {}, title), element("p", {}, text));
  const points = model.points.map(([title, sentences]) =>
    point(title[language], worded(sentences)),
  );
  return card(
    "",
    quiet(say("model_made", model)),
    element("h2", { id: "headline", className: "headline" }, model.headline[language]),
    element("div", { className: "points" }, points),
    warnings(model.notes),
    decision(model, worded),
    row(
      model.id === app.project.model && link("to_use", linkTo("use"), { autofocus: true }),
      model.has_report && pageLink("open_report", `models/${model.id}/report`),
    ),
  );
}

/** A model that is in use is replaced only when a person says so. */
function decision({ id, against }, worded) {
  const inUse = app.project.model;
  if (id === inUse) return null;
  const compared = against?.model === inUse && against;
  const use = button("use_new", () => act(() => post(`models/${id}/use`)), { autofocus: true });
  return [
    element("h3", {}, say("is_it_better")),
    compared &&
      element(
        "p",
        { id: "against", className: compared.verdict === "better" ? "fine" : "warning" },
        worded(compared.sentences),
      ),
    row(use, element("span", { className: "quiet" }, say("still_in_use", { id: inUse }))),
  ];
}
