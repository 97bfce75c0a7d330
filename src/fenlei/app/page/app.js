// The frame of the app: which project and step are on show, and keeping up with jobs.
import { classesView } from "./classes.js";
import { dataView, takeFiles } from "./data.js";
import { historyView } from "./history.js";
import { homeView } from "./home.js";
import { improveView } from "./improve.js";
import { labelView, showLabelProgress } from "./label.js";
import { showMachine } from "./machine.js";
import { link, showProgress } from "./parts.js";
import { rowsView } from "./rows.js";
import { byId, call, element, keepingFocus, onFiles, showProblem } from "./shared.js";
import {
  app,
  attempt,
  countOf,
  linkTo,
  notify,
  ownActions,
  pathOf,
  post,
  reload,
  runningJobs,
} from "./state.js";
import { showTopics } from "./topics.js";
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
const TOOLS = { rows: rowsView, history: historyView };
const VIEWS = { ...STEPS, ...TOOLS };
const BUSY_MS = 700;
const IDLE_MS = 1500;

function nextStep({ files, classes, models }) {
  if (models.length) return "use";
  if (!countOf("rows") || files.some((file) => !file.reading)) return "data";
  if (classes.length < 2) return "classes";
  return countOf("labelled") < countOf("rows") ? "label" : "train";
}

function stepLink(step, at) {
  const current = step === app.step && { ariaCurrent: "page" };
  return element(
    "a",
    { id: `step-${step}`, href: linkTo(step), ...current },
    step in STEPS && element("span", { className: "number" }, `${at + 1}`),
    say(`step_${step}`),
  );
}

app.redraw = () => {
  const { id, project, home, step } = app;
  sayFixedWords();
  showProblem("problem", app.problem);
  const name = byId("name");
  Object.assign(name, { hidden: !project, title: say("rename"), ariaLabel: say("rename") });
  if (document.activeElement !== name) name.value = project?.name ?? "";
  const view = id ? project && VIEWS[step](project) : home && homeView(home);
  keepingFocus(() => {
    for (const [place, views] of Object.entries({ steps: STEPS, tools: TOOLS }))
      byId(place).replaceChildren(...(project ? Object.keys(views).map(stepLink) : []));
    byId("view").replaceChildren(...[view].flat().filter(Boolean));
  });
  sayPrivacy();
  if (document.activeElement === document.body) focusFirst();
};

function sayPrivacy() {
  const llm = app.project?.llm;
  byId("privacy").textContent = llm ? say("stays_but", llm) : say("stays_here");
}

function focusFirst() {
  byId("view").focus({ preventScroll: true });
  byId("view").querySelector("[autofocus]")?.focus({ preventScroll: true });
}

async function go() {
  const [id, step, part = ""] = location.hash.slice(1).split("/");
  if (id !== app.id) app.project = null;
  Object.assign(app, { id: id.replace(/[?#\\]/g, encodeURIComponent), step: "", part });
  notify();
  const { hash } = location;
  await attempt(reload);
  if (hash !== location.hash) return;
  app.step = Object.hasOwn(VIEWS, step) ? step : app.project && nextStep(app.project);
  app.redraw();
  focusFirst();
}

/** A job's end redraws only the steps that show its result, so that no other work is disturbed. */
app.jobEnded = (kind, { outcome, problem }) => {
  const shownOn = { read: ["data", "use"], train: ["train", "improve"] }[kind] ?? [];
  if (shownOn.includes(app.step) || (kind === "train" && byId("to_train") && app.step === "use"))
    app.redraw();
  else if (kind === "train" && outcome !== undefined)
    notify(
      { said: problem ?? say("model_ready") },
      link("see_result", linkTo("train"), { className: "button small" }),
    );
  if (kind === "discover") showTopics();
  if (kind === "ask") showMachine(true);
  if (outcome) notify(outcome);
  if (outcome?.action) ownActions.add(outcome.action);
};

/** Follow the jobs and other tabs' changes, and notice when the app has gone or come back. */
async function keepUp() {
  try {
    const path = app.project ? pathOf("pulse") : "page/app.css";
    const changes = await (await call(path)).text();
    const isBack = !byId("offline").hidden;
    byId("offline").hidden = true;
    if (app.project && (isBack || runningJobs().length || changes !== `${app.project.changes}`)) {
      await reload();
      showNews();
    }
  } catch (error) {
    if (error.kind === "unreadable") await attempt(reload);
    else byId("offline").hidden = false;
  }
  setTimeout(keepUp, runningJobs().length ? BUSY_MS : IDLE_MS);
}

function showNews() {
  for (const kind of runningJobs())
    if (byId(`job-${kind}`)) showProgress(byId(`job-${kind}`), app.project.jobs[kind]);
  if (app.project && app.step === "label") {
    showLabelProgress();
    if (runningJobs().includes("ask")) showMachine();
    sayPrivacy();
  }
}

byId("language").addEventListener("click", () => {
  switchLanguage();
  notify();
  app.redraw();
});
byId("name").addEventListener("change", ({ target }) => {
  if (target.value.trim()) attempt(() => post("settings", { name: target.value }).then(reload));
  else target.value = app.project.name;
});
// The second click of a double one would land on whatever has come in the first one's place.
addEventListener(
  "click",
  (event) => {
    if (event.detail < 2 || !event.target.closest("button:not(.repeats), [role=option]")) return;
    event.preventDefault();
    event.stopPropagation();
  },
  true,
);
addEventListener("hashchange", go);
onFiles(takeFiles);
app.home = await (await fetch("api/projects")).json();
await go();
keepUp();
