// The frame of the app: which project and step are on show, and keeping up with jobs.
import { classesView } from "./classes.js";
import { dataView, takeFiles } from "./data.js";
import { homeView } from "./home.js";
import { improveView } from "./improve.js";
import { labelView, showLabelProgress } from "./label.js";
import { showProgress } from "./parts.js";
import { byId, element, keepingFocus, onFiles, showProblem } from "./shared.js";
import { app, attempt, countOf, linkTo, reload } from "./state.js";
import { trainView } from "./train.js";
import { useView } from "./use.js";
import { say, sayFixedWords, switchLanguage } from "./words.js";

const STEPS = {
  data: dataView,
  classes: classesView,
  label: labelView,
  train: trainView,
  use: useView,
  improve: improveView,
};
const POLL_MS = 700;

function nextStep({ files, classes, models }) {
  if (models.length) return "use";
  if (!countOf("rows") || files.some((file) => !file.reading)) return "data";
  if (classes.length < 2) return "classes";
  return countOf("labelled") < countOf("rows") ? "label" : "train";
}

function stepLink(step, at) {
  const current = step === app.step && { ariaCurrent: "step" };
  return element(
    "a",
    { id: `step-${step}`, href: linkTo(step), ...current },
    `${at + 1}  ${say(`step_${step}`)}`,
  );
}

app.redraw = () => {
  const { id, project, home, step } = app;
  sayFixedWords();
  showProblem("problem", app.problem);
  byId("name").textContent = project?.name ?? "";
  const view = id ? project && STEPS[step](project) : home && homeView(home);
  keepingFocus(() => {
    byId("steps").replaceChildren(...(project ? Object.keys(STEPS).map(stepLink) : []));
    byId("view").replaceChildren(...[view].flat().filter(Boolean));
  });
  if (document.activeElement === document.body) focusFirst();
};

function focusFirst() {
  byId("view").focus({ preventScroll: true });
  byId("view").querySelector("[autofocus]")?.focus({ preventScroll: true });
}

async function go() {
  const [id, step, part = ""] = location.hash.slice(1).split("/");
  Object.assign(app, { id: encodeURIComponent(id), project: null, part });
  await attempt(reload);
  app.step = Object.hasOwn(STEPS, step) ? step : app.project && nextStep(app.project);
  app.redraw();
  focusFirst();
}

const runningJobs = () =>
  Object.keys(app.project?.jobs ?? {}).filter((kind) => app.project.jobs[kind].running);

/** Only a job's end redraws the page, and suggestions never do, so that typing is not disturbed. */
async function keepUp() {
  const before = runningJobs();
  if (app.project && (before.length || app.step === "label")) {
    await reload().catch(() => {});
    const now = runningJobs();
    for (const kind of now)
      if (byId(`job-${kind}`)) showProgress(byId(`job-${kind}`), app.project.jobs[kind]);
    if (app.project && app.step === "label") showLabelProgress();
    else if (before.some((kind) => kind !== "suggest" && !now.includes(kind))) app.redraw();
  }
  setTimeout(keepUp, app.step === "label" ? 2 * POLL_MS : POLL_MS);
}

byId("language").addEventListener("click", () => {
  switchLanguage();
  app.redraw();
});
addEventListener("hashchange", go);
onFiles(takeFiles);
app.home = await (await fetch("api/projects")).json();
await go();
keepUp();
