// A file: confirming how to read it, and downloading it labelled.

import { Problem, barRow, byId, call, element, latestOnly, session, showProblem } from "./shared.js";
import { language, say } from "./words.js";

// The server keeps nothing, so the file stays here and is sent with each request.
let file = null;
let preview = null;
let summary = null;
let problem = null;
let working = false;
let choice = {};

const run = latestOnly((found) => {
  [problem, working] = [found, false];
  showFile();
});

function start(job) {
  [summary, problem, working] = [null, null, true];
  showFile();
  run(job);
}

async function send(route, options, signal) {
  const limit = session.model.limits.upload_bytes;
  if (file.size > limit) throw new Problem("file_too_large", {}, { limit: limit / 2 ** 20 });
  await file.slice(0, 1).arrayBuffer().catch(() => Promise.reject(new Problem("file_changed")));
  const reading = [["name", file.name], ["sheet", choice.sheet], ["encoding", choice.encoding]];
  const query = new URLSearchParams([...reading.filter(([, value]) => value), ...options]);
  return call(`${route}?${query}`, file, signal);
}

function look() {
  preview = preview && { ...preview, columns: [] };
  start(async (signal) => {
    preview = await (await send("columns", [], signal)).json();
    Object.assign(choice, { sheet: preview.sheet, columns: new Set(preview.text) });
  });
}

async function label(signal) {
  const format = byId("format").value;
  const ticked = preview.columns.map(({ name }) => name).filter((name) => choice.columns.has(name));
  // Naming a column makes the reader look for a table, even among lines of plain text.
  const named = preview.columns.length > 1 || preview.sheet ? ticked : [];
  const options = [["format", format], ["lang", language], ...named.map((name) => ["text", name])];
  const response = await send("label", options, signal);
  const link = byId("download");
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(await response.blob());
  link.download = `${file.name.replace(/\.\w+(\.gz)?$/, "")}-${say("labelled")}.${format}`;
  summary = JSON.parse(response.headers.get("Fenlei-Summary"));
  link.click();
}

function take(chosen) {
  if (!chosen || !session.model) return;
  [file, preview, choice] = [chosen, null, { encoding: "", columns: new Set() }];
  look();
}

function columnRow({ name, examples }) {
  const box = element("input", { type: "checkbox", value: name, checked: choice.columns.has(name) });
  box.addEventListener("change", () => {
    choice.columns[box.checked ? "add" : "delete"](name);
    byId("run").disabled = !choice.columns.size;
  });
  const number = /^column (\d+)$/.exec(name)?.[1];
  const title = element("span", { title: name }, number ? say("unnamed_column", { number }) : name);
  return element("label", {}, box, title, element("span", { className: "quiet" }, examples.join(" | ")));
}

function showChoices() {
  const { sheets = [], columns = [], encoding } = preview ?? {};
  const options = sheets.map((name) => new Option(name, name));
  byId("sheet").replaceChildren(...options, new Option(say("all_sheets"), "all"));
  byId("sheet").value = choice.sheet;
  byId("sheet-field").hidden = sheets.length < 2;
  byId("found-encoding").textContent =
    encoding && !choice.encoding ? say("found_encoding", { name: encoding }) : say("automatic");
  byId("encoding").value = choice.encoding;
  byId("encoding-field").hidden = !(encoding || choice.encoding || problem?.kind === "ask_encoding");
  byId("choice").hidden = !columns.length;
  byId("choice").disabled = working;
  byId("columns").replaceChildren(...columns.map(columnRow));
  byId("run").disabled = !choice.columns.size;
}

function showSummary() {
  const { rows, review, spot_check: spot, labels, notes } = summary;
  byId("counts").textContent = say("counts", { rows, review, spot });
  byId("mix").replaceChildren(
    ...labels.map(([name, count]) => barRow(name, count / rows, count.toLocaleString(language))),
  );
  byId("notes").replaceChildren(
    ...notes.map((note) => element("p", { className: "warning" }, note[language])),
  );
}

export function showFile() {
  byId("file-name").textContent = file ? file.name : say("drop");
  byId("drop").classList.toggle("filled", Boolean(file));
  byId("file-form").hidden = !file;
  byId("working").hidden = !working;
  byId("result").hidden = !summary;
  showProblem("file-problem", problem);
  if (file) showChoices();
  if (summary) showSummary();
}

byId("file").addEventListener("change", ({ target }) => {
  take(target.files[0]);
  target.value = ""; // So that the same file can be chosen again after an edit.
});
for (const option of ["sheet", "encoding"]) {
  byId(option).addEventListener("change", ({ target }) => {
    choice[option] = target.value;
    look();
  });
}
byId("file-form").addEventListener("submit", (event) => {
  event.preventDefault();
  start(label);
});
// The whole window takes the drop: beside the target, the browser would open the file instead.
for (const kind of ["dragover", "dragleave", "drop"]) {
  addEventListener(kind, (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    byId("drop").classList.toggle("over", kind === "dragover");
    if (kind === "drop") take(event.dataTransfer.files[0]);
  });
}
