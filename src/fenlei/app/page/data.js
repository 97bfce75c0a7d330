// Adding files, and confirming their sheets and columns.
import {
  button,
  card,
  items,
  jobStatus,
  main,
  notes,
  onward,
  plainButton,
  quiet,
  row,
  warning,
} from "./parts.js";
import { byId, call, checkFile, element, stemOf } from "./shared.js";
import { encodingField, likelyChoices, sheetTables, wantedSheets } from "./sheets.js";
import { act, app, linkTo, pathOf, post } from "./state.js";
import { say } from "./words.js";

const ticks = new Map(); // They last through a change of language.

export function dataView({ files }) {
  const own = files.filter((file) => !file.is_month);
  const read = own.filter((file) => file.reading);
  return [
    confirmation(own),
    card(
      say("data_title"),
      read.length > 0 && items(read.map(fileItem)),
      dropZone(read.length ? "drop_more" : "drop_first"),
    ),
    read.length > 0 && onward("to_classes", "classes"),
  ];
}

export function dropZone(word) {
  const input = element("input", { id: "file", type: "file", multiple: true });
  return element(
    "label",
    { id: "drop" },
    input,
    element("strong", {}, say(word)),
    element("span", { className: "quiet" }, say("file_kinds")),
  );
}

export function removeButton({ id, name }) {
  const remove = () =>
    confirm(say("confirm_delete_file", { name })) && act(() => post(`files/${id}/delete`));
  return plainButton("remove", remove, `remove-${id}`);
}

function fileItem(file) {
  const counts = say("rows_labelled", file.counts);
  return [
    main(file.name),
    element("span", { className: "quiet" }, counts),
    removeButton(file),
    notes(file.notes),
  ];
}

export const takeExample = () =>
  takeFiles([new File([], `${say(app.id ? "example_month" : "example")}.csv`)], true);

/** With no project open, they start one. On the later steps, they are months to label. */
export function takeFiles(files, example = false) {
  if (!files.length) return;
  const isMonth =
    Boolean(app.project?.model) && ["use", "improve", "rows", "history"].includes(app.step);
  act(async () => {
    for (const file of files) await checkFile(file, app.home.upload_bytes);
    if (!app.id)
      app.id = (
        await (await call("api/projects", JSON.stringify({ name: stemOf(files[0].name) }))).json()
      ).id;
    Object.assign(app, { step: isMonth ? "use" : "data", part: "" });
    history.pushState(null, "", linkTo(app.step));
    const added = [];
    for (const file of files) {
      const query = new URLSearchParams({ name: file.name, is_month: isMonth, example });
      added.push(await (await call(pathOf(`files?${query}`), file)).json());
    }
    for (const id of added) await post(`files/${id}/look`);
  }).then(() => byId("read_file")?.focus());
}

/** The first of these files that is not yet read. */
export function confirmation(files) {
  const [file, ...others] = files.filter((each) => !each.reading);
  if (!file) return null;
  if (app.project.jobs.read?.running) return card(file.name, jobStatus("read"));
  const { id, preview } = file;
  const look = (encoding) => act(() => post(`files/${id}/look`, { encoding: encoding || null }));
  const asksEncoding = preview ? preview.encoding : !/\.xls.?$/i.test(file.name);
  const encoding = asksEncoding && encodingField(preview?.encoding, preview?.given_encoding, look);
  const discard = button("leave_out", () => act(() => post(`files/${id}/delete`)), {
    className: "plain",
  });
  const waiting =
    others.length > 0 &&
    quiet(say("files_waiting", { names: others.map(({ name }) => name).join(say("between")) }));
  if (!preview)
    return card(
      file.name,
      quiet(say("not_read")),
      encoding,
      row(
        button("try_again", () => look()),
        discard,
      ),
      waiting,
    );
  const key = `${app.id} ${id} ${preview.given_encoding}`;
  const choices =
    ticks.get(key) ?? ticks.set(key, likelyChoices(preview, app.project.group_column)).get(key);
  function start(twin) {
    const sheets = Object.fromEntries(
      wantedSheets(preview, choices).map(([{ name }, { text, label, group }]) => [
        name,
        { text, label, group },
      ]),
    );
    act(() => post(`files/${id}/read`, { sheets, encoding: preview.given_encoding, twin }));
  }
  if (file.twin && app.project.files.some((each) => each.id === file.twin.file))
    return card(
      file.name,
      warning(say("twin", file.twin)),
      quiet(say("twin_help", file.twin)),
      file.twin.lacking > 0 && quiet(say("twin_lacks", file.twin)),
      jobStatus("read"),
      row(
        button("replace_twin", () => start("replace")),
        button("keep_both", () => start("separate"), { className: "plain" }),
        discard,
      ),
      waiting,
    );
  const read = button("read_file", () => start(), { autofocus: true });
  const changed = () => (read.disabled = !wantedSheets(preview, choices).length);
  changed();
  const hasGroups =
    (!file.is_month || app.project.group_column) && preview.tables.some(({ width }) => width > 1);
  const roles = ["text", !file.is_month && "label", hasGroups && "group"].filter(Boolean);
  const tables = sheetTables(preview, choices, roles, changed);
  const isOurs = preview.tables.some((table) => table.has_corrections);
  const help = element(
    "p",
    {},
    say(isOurs ? "has_corrections" : file.is_month ? "which_column" : "which_columns"),
  );
  return card(
    file.name,
    help,
    tables,
    !file.is_month && !isOurs && hasGroups && quiet(say("beside_text")),
    hasGroups && quiet(say("which_group")),
    encoding,
    jobStatus("read"),
    row(read, discard),
    waiting,
  );
}
