// Having a language model label rows.
import { draft, form, jobStatus, plainButton, quiet, row, submitButton } from "./parts.js";
import { showRows } from "./rows.js";
import { byId, element, keepingFocus } from "./shared.js";
import { app, attempt, post, reload } from "./state.js";
import { say } from "./words.js";

const USUAL_ROWS = 500;
const IS_LOCAL = /^https?:\/\/(localhost|127(\.\d+){3}|\[::1\])(:\d+)?(\/|$)/i;
let isOpen = false;

export function machineCard() {
  const { llm, jobs } = app.project;
  const made = element(
    "details",
    { id: "machine", className: "card", open: isOpen || Boolean(llm || jobs.ask) },
    element("summary", {}, element("h2", {}, say("machine_title"))),
    quiet(say("machine_help")),
    element("div", { id: "asking" }, asking()),
    element("div", { id: "asked" }, asked()),
  );
  made.ontoggle = () => (isOpen = made.open);
  return made;
}

/** The form is rebuilt only when it has come or gone, so that typing is not disturbed. */
export function showMachine(isWhole = false) {
  keepingFocus(() => {
    if (isWhole) byId("asking")?.replaceChildren(asking());
    byId("asked")?.replaceChildren(asked());
  });
}

async function run(path, body) {
  await attempt(() => post(path, body).finally(reload));
  showMachine(true);
}

function asking() {
  const { llm, jobs } = app.project;
  if (jobs.ask?.running) return jobStatus("ask", () => run("jobs/ask/cancel"));
  const box = (id, more) =>
    element("input", { id, name: id, type: "text", required: true, spellcheck: false, ...more });
  const url = draft(
    box("llm_url", { value: llm?.url ?? "", placeholder: "http://127.0.0.1:11434/v1" }),
  );
  const fields = [
    url,
    draft(box("llm_model", { value: llm?.model ?? "" })),
    box("llm_key", { type: "password", required: false, autocomplete: "new-password" }),
    draft(box("llm_rows", { type: "number", min: 1, max: 1e6, value: llm?.rows ?? USUAL_ROWS })),
  ].map((input) => element("label", {}, say(input.id), input));
  const sent = element("p", { id: "sent", className: "warning" });
  function sayWhere() {
    const where = url.value.trim();
    const word = where ? (IS_LOCAL.test(where) ? "sent_here" : "sent_away") : "sent_there";
    sent.textContent = say(word, { url: where });
  }
  url.addEventListener("input", sayWhere);
  sayWhere();
  const start = (given) =>
    run("machine", {
      url: given.llm_url,
      model: given.llm_model,
      key: given.llm_key,
      rows: given.llm_rows,
    });
  return form(
    start,
    element("div", { className: "boxes" }, fields),
    quiet(say("llm_key_help")),
    sent,
    jobStatus("ask"),
    row(submitButton("send_texts", "")),
  );
}

function asked() {
  const count = app.project.machine_labels;
  if (!count) return "";
  return row(
    element(
      "span",
      { id: "machine_labels", className: "tag machine" },
      say("machine_labels", { count }),
    ),
    plainButton("show_rows", () => showRows({ source: "machine" })),
    plainButton("remove", () => confirm(say("confirm_remove_machine")) && run("machine/delete")),
  );
}
