// The open project, and acting on it.
import { byId, call, Problem, showProblem } from "./shared.js";

export const app = {
  id: "",
  step: "",
  part: "",
  project: null,
  home: null,
  problem: null,
  redraw() {},
};

export const pathOf = (path) => `api/${app.id}${path && "/"}${path}`;

export async function post(path, body = {}) {
  return (await call(pathOf(path), JSON.stringify(body))).json();
}

export async function reload() {
  const { id } = app;
  const found = await (await call(id ? pathOf("") : "api/projects")).json();
  if (id === app.id) app[id ? "project" : "home"] = found;
}

/** Whether the work succeeded. If not, the cause is on show until the next attempt. */
export async function attempt(work) {
  const slow = setTimeout(() => (byId("working").hidden = false), 600);
  let problem = null;
  try {
    await work();
  } catch (error) {
    problem = error instanceof Problem ? error : new Problem("offline");
    if (problem.kind === "unreadable") problem.kind = "";
  }
  clearTimeout(slow);
  byId("working").hidden = true;
  app.problem = problem;
  showProblem("problem", problem);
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

export const countOf = (kind, files = app.project.files) =>
  files.reduce((sum, { counts }) => sum + (counts[kind] ?? 0), 0);
