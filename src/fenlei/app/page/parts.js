// Small parts that several steps use.
import { call, element } from "./shared.js";
import { act, app, attempt, className, linkTo, pathOf, post } from "./state.js";
import { language, say } from "./words.js";

export const card = (title, ...parts) =>
  element("section", { className: "card" }, title && element("h2", {}, title), parts);
export const quiet = (text) => element("p", { className: "quiet" }, text);
export const row = (...parts) => element("div", { className: "row" }, parts);
export const tag = (text) => element("span", { className: "tag" }, text);
export const items = (list) =>
  element(
    "ul",
    { className: "items" },
    list.map((parts) => element("li", {}, parts)),
  );
export const main = (...parts) => element("div", { className: "main" }, parts);
export const warnings = (notes) =>
  (notes ?? []).map((note) => element("p", { className: "warning" }, note[language]));

export const button = (word, onclick, more = {}) =>
  element("button", { type: "button", id: word, onclick, ...more }, say(word));
export const plainButton = (word, onclick, id = word) =>
  button(word, onclick, { className: "plain small", id });
export const link = (word, href, more = {}) =>
  element("a", { className: "button", id: word, href, ...more }, say(word));
export const pageLink = (word, path, id = word) =>
  link(word, `${pathOf(path)}?lang=${language}`, {
    className: "button plain small",
    target: "_blank",
    id,
  });
export const onward = (word, step) =>
  element("div", { className: "row onward" }, link(word, linkTo(step)));

/** What a step shows until an earlier one is done. */
export const notYet = (word, button, step) =>
  card("", element("p", {}, say(word)), row(link(button, linkTo(step), { autofocus: true })));

export function form(submit, ...parts) {
  const onsubmit = (event) => {
    event.preventDefault();
    submit(Object.fromEntries(new FormData(event.target)));
  };
  return element("form", { onsubmit, autocomplete: "off" }, parts);
}

export const textField = (word, more = {}) =>
  element("input", {
    type: "text",
    id: word,
    name: word,
    placeholder: say(word),
    ariaLabel: say(word),
    spellcheck: false,
    ...more,
  });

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
    const response = await call(`${pathOf(path)}?lang=${language}`);
    const [extension] = /\.\w+(?="$)/.exec(response.headers.get("Content-Disposition"));
    const href = URL.createObjectURL(await response.blob());
    element("a", { href, download: name + extension }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

/** A running job's bar, or why the last one failed. */
export function jobStatus(kind) {
  const job = app.project.jobs[kind];
  if (!job?.running)
    return (
      job?.problem && element("p", { className: "problem", role: "alert" }, job.problem[language])
    );
  const cancel = plainButton("cancel", () => act(() => post(`jobs/${kind}/cancel`)));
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
