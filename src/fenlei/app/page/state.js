// The open project, and acting on it.
import { byId, call, element, Problem, showProblem } from "./shared.js";
import { language, say } from "./words.js";

const NOTICE_MS = 12_000;

export const app = {
  id: "",
  step: "",
  part: "",
  project: null,
  home: null,
  problem: null,
  redraw() {},
  jobEnded() {},
};

export const pathOf = (path) => `api/${app.id}${path && "/"}${path}`;

export async function post(path, body = {}) {
  return (await call(pathOf(path), JSON.stringify(body))).json();
}

export async function reload() {
  const { id } = app;
  const found = await (await call(id ? pathOf("") : "api/projects")).json();
  if (id !== app.id) return;
  const before = runningJobs();
  app[id ? "project" : "home"] = found;
  for (const kind of id ? before : [])
    if (!found.jobs[kind]?.running) app.jobEnded(kind, found.jobs[kind] ?? {});
}

export const runningJobs = () =>
  Object.keys(app.project?.jobs ?? {}).filter((kind) => app.project.jobs[kind].running);

/** This tab's own actions on rows, which its undo key takes back. They last through a reload, but
 * do not pass to a tab that is opened from this one. */
export const ownActions = {
  all: () => JSON.parse(sessionStorage.getItem(`actions ${app.id}`) ?? "[]"),
  keep: (ids) => sessionStorage.setItem(`actions ${app.id}`, JSON.stringify(ids.slice(-1000))),
  add: (id) => ownActions.keep([...ownActions.all(), id]),
  drop: (id) => ownActions.keep(ownActions.all().filter((each) => each !== id)),
};
if (performance.getEntriesByType("navigation")[0]?.type !== "reload") sessionStorage.clear();

/** Make a change, and say what it did, with a way back. */
export async function change(path, body, isOnRows = false) {
  const done = await post(path, body);
  if (done.action && isOnRows) ownActions.add(done.action);
  if (done.action) notify(done);
  return done;
}

/** Returns what was undone. One that is refused is not offered to the undo key again. */
export async function undo(action, isAloud = true) {
  const done = await post(`undo/${action}`).catch((error) => {
    if (error instanceof Problem) ownActions.drop(action);
    throw error;
  });
  ownActions.drop(action);
  notify(isAloud && done);
  return done;
}

let noticeTimer;

/** Show what was `said`, with any `notes`, and a button if there is an `action`; or nothing. */
export function notify(done, ...more) {
  const notice = byId("notice");
  clearTimeout(noticeTimer);
  notice.hidden = !done;
  if (!done) return;
  const { said, notes = [], action } = done;
  const small = (id, onclick, text, more) =>
    element("button", { id, type: "button", className: "plain small", onclick, ...more }, text);
  const parts = [
    element("span", { id: "said" }, said[language] ?? said),
    ...more,
    action && small("undo-notice", () => act(() => undo(action)), say("undo")),
    small("close-notice", () => notify(), "×", { ariaLabel: say("close") }),
    ...notes.map((note) => element("p", { className: "warning" }, note[language])),
  ];
  notice.replaceChildren(...parts.filter(Boolean));
  if (!notes.length) noticeTimer = setTimeout(notify, NOTICE_MS);
}

/** Whether the work succeeded. If not, the cause is on show until the next attempt. */
export async function attempt(work) {
  const slow = setTimeout(() => (byId("working").hidden = false), 600);
  let problem = null;
  try {
    await work();
  } catch (error) {
    problem = error instanceof Problem ? error : new Problem("app_offline");
    if (problem.kind === "unreadable") problem.kind = "";
  }
  clearTimeout(slow);
  byId("working").hidden = true;
  if (problem?.kind === "app_offline") byId("offline").hidden = false;
  app.problem = problem?.kind === "app_offline" ? null : problem;
  showProblem("problem", app.problem);
  return !problem;
}

/** Do the work, and then show the project as it now is. */
export async function act(work) {
  const succeeded = await attempt(() => Promise.resolve(work()).finally(reload));
  app.redraw();
  return succeeded;
}

export const linkTo = (step, part = "") => `#${app.id}/${step}${part && "/"}${part}`;

export const className = ({ parent, name }) =>
  parent ? [...parent.split("/"), name].join(" / ") : name;

export const namesOf = (ids) =>
  [...app.project.classes, ...app.project.levels]
    .filter(({ id }) => ids.includes(id))
    .map(className);

export const labelOf = (ids) => namesOf(ids).join(say("between")) || say("no_label");

/** The other columns of a pasted table of classes, such as a department. */
export const classColumns = () => [
  ...new Set(app.project.classes.flatMap(({ fields }) => Object.keys(fields))),
];

export const countOf = (kind, files = app.project.files) =>
  files.reduce((sum, { counts }) => sum + (counts[kind] ?? 0), 0);
