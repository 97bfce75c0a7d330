// Talking to the server, and building elements. Texts and labels enter the page only as text.

import { language, say } from "./words.js";

export const session = { key: "", model: null };

export class Problem extends Error {
  constructor(kind, details = {}, values = {}) {
    super(kind);
    Object.assign(this, { kind, details, values });
  }
}

const KINDS = { 401: "wrong_key", 413: "too_large", 422: "unreadable" };

/** The response to a GET, or to a POST of `body`. Throws a Problem. */
export async function call(path, body, signal) {
  const headers = session.key ? { Authorization: `Bearer ${session.key}` } : {};
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal });
  if (response.ok) return response;
  const { page, ask } = await response.json().catch(() => ({}));
  const kind = ask ? `ask_${ask}` : KINDS[response.status] ?? "failed";
  throw new Problem(kind, response.status === 401 ? {} : page);
}

/** A runner of async jobs in which each one cancels the last, so that no stale answer shows. */
export function latestOnly(finish) {
  let last;
  return async (job) => {
    last?.abort();
    const { signal } = (last = new AbortController());
    let problem = null;
    try {
      await job(signal);
    } catch (error) {
      problem = error instanceof Problem ? error : new Problem("offline");
    }
    if (!signal.aborted) finish(problem);
  };
}

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showProblem(id, problem) {
  byId(id).hidden = !problem;
  byId(id).textContent = problem && `${say(problem.kind, problem.values)}\n${problem.details[language] ?? ""}`.trim();
}

/** Rounding never claims certainty. */
export const percent = (share) => (share > 0.999 ? ">99.9%" : `${(100 * share).toFixed(1)}%`);

export function barRow(name, share, figure) {
  const bar = element("span", { className: "bar" });
  bar.style.setProperty("--share", `${100 * share}%`);
  return element("li", {}, element("span", {}, String(name)), bar, element("span", {}, figure));
}
