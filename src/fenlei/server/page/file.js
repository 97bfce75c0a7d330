// A file: confirming how to read it, and downloading it labelled.
import {
  barRow,
  byId,
  call,
  checkFile,
  element,
  keepingFocus,
  latestOnly,
  onFiles,
  session,
  showProblem,
  stemOf,
} from "./shared.js";
import { encodingField, likelyChoices, sheetTables, wantedSheets } from "./sheets.js";
import { language, say } from "./words.js";

// The server keeps nothing, so the files stay here, and the first is sent with each request.
let files = [];
let encoding = "";
let preview = null;
let choices = [];
let summary = null;
let problem = null;
let working = false;

const run = latestOnly((found) => {
  [problem, working] = [found, false];
  showOutcome();
});

function start(job) {
  [summary, problem, working] = [null, null, true];
  showOutcome();
  run(job);
}

async function send(route, options, signal, accept) {
  await checkFile(files[0], session.model.limits.upload_bytes);
  const query = new URLSearchParams({
    name: files[0].name,
    ...(encoding && { encoding }),
    ...options,
  });
  return call(`${route}?${query}`, files[0], signal, accept);
}

function look(chosen) {
  [encoding, preview] = [chosen, null];
  showFile();
  start(async (signal) => {
    preview = await (await send("columns", {}, signal)).json();
    choices = likelyChoices(preview);
    showFile();
  });
}

async function label(signal) {
  const format = byId("format").value;
  const sheets = Object.fromEntries(
    wantedSheets(preview, choices).map(([{ name }, { text }]) => [name, text]),
  );
  const options = { format, lang: language, sheets: JSON.stringify(sheets) };
  // A header has no room for every note.
  const form = await (await send("label", options, signal, "multipart/form-data")).formData();
  const link = byId("download");
  URL.revokeObjectURL(link.href);
  link.href = URL.createObjectURL(form.get("file"));
  link.download = `${stemOf(files[0].name)}-${say("labelled")}.${format}`;
  summary = JSON.parse(form.get("summary"));
  link.click();
  if (summary.checksum !== session.model.checksum) await session.onNewModel(signal);
}

function take(chosen) {
  if (!chosen.length || !session.model) return;
  files = chosen;
  look("");
}

/** What was labelled, or is being labelled, no longer matches the choices. */
const forget = () => start(() => {});

function showSummary() {
  const { blank, review, spot_check: spot, labels, classes, notes, checksum } = summary;
  const rows = summary.rows - blank;
  byId("old-model").hidden = checksum === session.model.checksum;
  byId("next").hidden = !rows;
  byId("counts").textContent = say("counts", { rows, review: review - blank, spot }); // A note counts the blank rows.
  byId("mix").replaceChildren(
    ...labels.map(([name, count]) => barRow(name, count / rows, count.toLocaleString(language))),
  );
  byId("more-classes").textContent =
    classes > labels.length ? say("more_classes", { count: classes - labels.length }) : "";
  byId("notes").replaceChildren(
    ...notes.map((note) => element("p", { className: "warning" }, note[language])),
  );
}

function showOutcome() {
  const asksEncoding =
    files.length && (preview?.encoding || encoding || problem?.kind === "ask_encoding");
  keepingFocus(() => {
    byId("encoding-field").replaceChildren(
      ...(asksEncoding ? [encodingField(preview?.encoding, encoding, look)] : []),
    );
  });
  byId("working").hidden = !working;
  byId("result").hidden = !summary;
  byId("run").disabled = !preview || !wantedSheets(preview, choices).length;
  showProblem("file-problem", problem);
  if (summary) showSummary();
}

export function showFile() {
  byId("file-name").textContent = files[0]?.name ?? say("drop");
  byId("drop").classList.toggle("filled", files.length > 0);
  byId("choice").hidden = !preview;
  byId("sheets").replaceChildren(
    ...(preview ? [sheetTables(preview, choices, ["text"], forget)] : []),
  );
  byId("next-file").hidden = files.length < 2;
  byId("next-file").textContent = say("next_file", {
    name: files[1]?.name,
    count: files.length - 1,
  });
  showOutcome();
}

onFiles(take);
byId("format").addEventListener("change", forget);
byId("next-file").addEventListener("click", () => {
  take(files.slice(1));
  byId("file").focus();
});
byId("file-form").addEventListener("submit", (event) => {
  event.preventDefault();
  if (!working) start(label);
});
