// Talking to the server, and building elements. Texts and labels enter the page only as text.

import { language, say } from "./words.js";

export const session = { key: "", model: null, onWrongKey() {}, async onNewModel() {} };

export class Problem extends Error {
  constructor(kind, details = {}, values = {}) {
    super(kind);
    Object.assign(this, { kind, details, values });
  }
}

const KINDS = { 401: "wrong_key", 413: "too_large", 422: "unreadable" };

/** The response to a GET, or to a POST of `body`. Throws a Problem. */
export async function call(path, body, signal, accept = "*/*") {
  const headers = {
    Accept: accept,
    ...(session.key && { Authorization: `Bearer ${session.key}` }),
  };
  if (typeof body === "string") headers["Content-Type"] = "application/json";
  const response = await fetch(path, { method: body ? "POST" : "GET", headers, body, signal });
  if (response.ok) return response;
  if (response.status === 401) session.onWrongKey();
  const { page, ask } = await response.json().catch(() => ({}));
  const kind = ask ? `ask_${ask}` : (KINDS[response.status] ?? "failed");
  throw new Problem(kind, response.status === 401 ? {} : page);
}

/** A runner of async jobs in which each one cancels the last, so that no stale answer shows. */
export function latestOnly(finish) {
  let last;
  return async (job) => {
    last?.abort();
    last = new AbortController();
    const { signal } = last;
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

/** Children may be nested in arrays, and those that are false or empty are left out. */
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children.flat(3).filter(Boolean));
  return made;
}

/** Rebuilding part of a page would drop the focus, so it goes back to the control with the same id. */
export function keepingFocus(rebuild) {
  const { id } = document.activeElement;
  rebuild();
  if (id && document.activeElement === document.body) byId(id)?.focus({ preventScroll: true });
}

/** `take` gets the files that are chosen, or dropped anywhere in the window. */
export function onFiles(take) {
  addEventListener("change", ({ target }) => {
    if (target.type !== "file") return;
    take([...target.files]);
    target.value = ""; // So that the same file can be chosen again after an edit.
  });
  // Beside the target, the browser would open the file instead.
  for (const kind of ["dragover", "dragleave", "drop"]) {
    addEventListener(kind, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return;
      event.preventDefault();
      byId("drop")?.classList.toggle("over", kind === "dragover");
      if (kind === "drop") take([...event.dataTransfer.files]);
    });
  }
}

export async function checkFile(file, limit) {
  if (file.size > limit) throw new Problem("file_too_large", {}, { limit: limit / 2 ** 20 });
  await file
    .slice(0, 1)
    .arrayBuffer()
    .catch(() => Promise.reject(new Problem("file_changed")));
}

export const stemOf = (name) => name.replace(/\.\w+(\.gz|\.zstd?)?$/, "");

export function showProblem(id, problem) {
  byId(id).hidden = !problem;
  byId(id).textContent =
    problem && `${say(problem.kind, problem.values)}\n${problem.details[language] ?? ""}`.trim();
}

/** Rounding never claims certainty. */
export const percent = (share) => (share > 0.999 ? ">99.9%" : `${(100 * share).toFixed(1)}%`);

export function barRow(name, share, figure) {
  const bar = element("span", { className: "bar" });
  bar.style.setProperty("--share", `${100 * share}%`);
  return element("li", {}, element("span", {}, String(name)), bar, element("span", {}, figure));
}

export function highlighted(text, phrases) {
  const characters = Array.from(text); // Offsets count code points, and an emoji is two units.
  const strongest = Math.max(...phrases.map((phrase) => phrase.weight));
  const parts = [];
  let done = 0;
  for (const { start, end, weight } of [...phrases].sort((a, b) => a.start - b.start)) {
    if (start < done || end > characters.length) continue;
    const mark = element("mark", {}, characters.slice(start, end).join(""));
    mark.style.setProperty("--strength", 0.3 + 0.55 * (weight / strongest || 0));
    parts.push(characters.slice(done, start).join(""), mark);
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}
