// Small parts that several steps use.
import { call, element } from "./shared.js";
import { act, app, attempt, className, linkTo, pathOf, post } from "./state.js";
import { language, say } from "./words.js";

export const card = (title, ...parts) =>
  element("section", { className: "card" }, title && element("h2", {}, title), parts);
export const quiet = (text) => element("p", { className: "quiet" }, text);
export const row = (...parts) => element("div", { className: "row" }, parts);
/** A `source` says whose label it is. */
export const tag = (text, source = "") => element("span", { className: `tag ${source}` }, text);
export const warning = (...parts) => element("p", { className: "warning" }, parts);
export const items = (list) =>
  element(
    "ul",
    { className: "items" },
    list.map((parts) => element("li", {}, parts)),
  );
export const main = (...parts) => element("div", { className: "main" }, parts);

/** Warnings come first. The other notes only describe, and are quiet. */
export const notes = (given) =>
  [true, false].flatMap((wanted) =>
    (given ?? [])
      .filter((note) => Boolean(note.is_warning) === wanted)
      .map((note) =>
        element("p", { className: wanted ? "warning" : "quiet note" }, note[language]),
      ),
  );

export const button = (word, onclick, more = {}) =>
  element("button", { type: "button", id: word, onclick, ...more }, say(word));
export const plainButton = (word, onclick, id = word) =>
  button(word, onclick, { className: "plain small", id });
export const link = (word, href, more = {}) =>
  element("a", { className: "button", id: word, href, ...more }, say(word));
const inLanguage = (path) => `${pathOf(path)}${path.includes("?") ? "&" : "?"}lang=${language}`;
export const pageLink = (word, path, id = word) =>
  link(word, inLanguage(path), {
    className: "button plain small",
    target: "_blank",
    id,
  });
export const onward = (word, step) =>
  element("div", { className: "row onward" }, link(word, linkTo(step)));

/** What a step shows until an earlier one is done. */
export const notYet = (word, button, step) =>
  card("", element("p", {}, say(word)), row(link(button, linkTo(step), { autofocus: true })));

export const submitButton = (word, className = "plain") =>
  element("button", { id: `submit-${word}`, className }, say(word));

const drafts = new Map();

/** What is typed in the field stays through any redrawing, until its form has been taken. */
export function draft(field) {
  const key = `${app.id} ${field.id}`;
  if (drafts.has(key)) field.value = drafts.get(key);
  field.addEventListener("input", () => drafts.set(key, field.value));
  return field;
}

/** `submit` gets the fields, and a function to call once they have been taken. */
export function form(submit, ...parts) {
  const onsubmit = (event) => {
    event.preventDefault();
    const keys = [...event.target.elements].map(({ id }) => `${app.id} ${id}`);
    const taken = () => keys.map((key) => drafts.delete(key));
    submit(Object.fromEntries(new FormData(event.target)), taken);
  };
  return element("form", { onsubmit, autocomplete: "off" }, parts);
}

export const textField = (word, more = {}) =>
  draft(
    element("input", {
      type: "text",
      id: word,
      name: word,
      placeholder: say(word),
      ariaLabel: say(word),
      spellcheck: false,
      ...more,
    }),
  );

export function pager({ total, page, page_size: size }, turn) {
  const [first, last] = [page * size + 1, Math.min((page + 1) * size, total)];
  const step = (word, to, disabled) =>
    button(word, () => turn(to), { className: "plain small repeats", disabled });
  return element(
    "div",
    { className: "row onward" },
    element("span", { id: "paging", className: "quiet" }, say("paging", { first, last, total })),
    total > size && [
      step("previous_page", page - 1, !page),
      step("next_page", page + 1, last === total),
    ],
  );
}

export function classList(word, first) {
  const options = app.project.classes.map((each) => new Option(className(each), each.id));
  return element(
    "select",
    { id: word, name: word, ariaLabel: say(word) },
    first && new Option(say(first), ""),
    options,
  );
}

/** `name` gets the extension that the server gives the file. */
export function download(path, name) {
  return attempt(async () => {
    const response = await call(inLanguage(path));
    const [extension] = /\.\w+(?="?$)/.exec(response.headers.get("Content-Disposition"));
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: name + extension }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

/** A running job's bar, or why the last one failed. */
export function jobStatus(kind, stop = () => act(() => post(`jobs/${kind}/cancel`))) {
  const job = app.project.jobs[kind];
  if (!job?.running)
    return (
      job?.problem && element("p", { className: "problem", role: "alert" }, job.problem[language])
    );
  const cancel = plainButton("cancel", stop);
  const status = element(
    "div",
    { id: `job-${kind}` },
    element("progress", { ariaLabel: say("working") }),
    row(cancel, element("span", { className: "quiet" })),
  );
  showProgress(status, job);
  return status;
}

export function showProgress(status, { share, step, seconds_left: left }) {
  if (share) status.querySelector("progress").value = share;
  const time =
    left === null
      ? ""
      : say(left < 90 ? "seconds_left" : "minutes_left", {
          count: Math.ceil(left / (left < 90 ? 1 : 60)),
        });
  status.querySelector("span").textContent = `${step[language] || say("starting")}… ${time}`;
}
