// Labelling a month's file, reviewing it, and downloading it.
import { confirmation, dropZone, removeButton, takeExample } from "./data.js";
import {
  button,
  card,
  download,
  link,
  notes,
  notYet,
  onward,
  plainButton,
  quiet,
  row,
  tag,
  warning,
} from "./parts.js";
import { queueCard } from "./queue.js";
import { showRows } from "./rows.js";
import { element, stemOf } from "./shared.js";
import { act, app, linkTo, post } from "./state.js";
import { say } from "./words.js";

const MONTH = /^\s*(\d{4})\D{0,3}(0?[1-9]|1[0-2])\s*月?\s*$/;

export function useView({ files, model, models, months: byDate, name }) {
  if (!model) return notYet("needs_model", "to_train", "train");
  const months = files.filter((file) => file.is_month);
  const read = byDate.map((id) => files.find((file) => file.id === id)).reverse();
  const reviewed = read.find(({ id }) => `${id}` === app.part);
  if (reviewed) return reviewView(reviewed);
  const example =
    name === say("example") && !months.length && row(plainButton("try_example_month", takeExample));
  return [
    confirmation(months),
    card(
      say("use_title"),
      quiet(say("use_help", { id: model })),
      models.find(({ id }) => id === model).is_outdated && warning(say("outdated", { id: model })),
      dropZone(read.length ? "drop_month_or_workbook" : "drop_month"),
      example,
    ),
    read.length > 0 &&
      card(
        say("months_title"),
        read.map((file) => monthItem(file, file.id === Math.max(...byDate))),
      ),
    read.length > 0 && onward("to_improve", "improve"),
  ];
}

const downloadButton = ({ id, name }, more) =>
  button(
    "download_workbook",
    () => download(`files/${id}/workbook`, `${stemOf(name)}-${say("labelled")}`),
    more,
  );

const unfolded = new Map();

/** Only the file that was added last starts unfolded. */
function monthItem(file, isNewest) {
  const { id, name, counts, months } = file;
  const left = counts.flagged + counts.spot_checks - counts.checked;
  const [onReview, onDownload] = [left > 0, !left].map((isNext) => ({
    className: `button small ${isNext ? "" : "plain"}`,
    autofocus: isNext && isNewest,
  }));
  const summary = element(
    "summary",
    {},
    element("strong", {}, [...new Set([months[0], months.at(-1)])].join(" – ") || say("no_month")),
    element("span", { className: "main" }, name),
    element("span", { className: "quiet" }, say("row_count", counts)),
    left ? tag(say("left_to_review", { count: left })) : tag(say("reviewed"), "done"),
  );
  const key = `${app.id} ${id}`;
  summary.onclick = () => unfolded.set(key, !summary.parentElement.open);
  const unclassed = plainButton(
    "show_rows",
    () => showRows({ file: id, only: "unclassed" }),
    `unclassed-${id}`,
  );
  return element(
    "details",
    { id: `month-${id}`, className: "month", open: unfolded.get(key) ?? isNewest },
    summary,
    quiet(say("month_counts", { ...counts, model: file.model })),
    counts.unclassed > 0 && warning(say("unclassed", counts), " ", unclassed),
    file.blank > 0 && warning(say("blank_rows", file)),
    notes(file.notes),
    row(
      link("start_review", linkTo("use", id), { ...onReview, id: `review-${id}` }),
      downloadButton(file, { ...onDownload, id: `download-${id}` }),
      plainButton("show_rows", () => showRows({ file: id }), `rows-${id}`),
      !file.has_dates && monthField(file),
      removeButton(file),
    ),
  );
}

/** A file with no dates is of the month that a person says. */
function monthField({ id, months }) {
  const input = element("input", {
    id: `when-${id}`,
    type: "text",
    className: "when",
    value: months[0] ?? "",
    placeholder: "YYYY-MM",
    pattern: MONTH.source,
    title: say("month_form"),
    onchange() {
      if (!input.reportValidity()) return;
      const found = MONTH.exec(input.value);
      const month = found && `${found[1]}-${found[2].padStart(2, "0")}`;
      act(() => post(`files/${id}/month`, { month }));
    },
  });
  return element("label", {}, say("its_month"), input);
}

function reviewView(file) {
  const ending = [
    element("p", { className: "fine" }, say("review_done")),
    row(downloadButton(file), link("to_improve", linkTo("improve"), { className: "button plain" })),
  ];
  return [
    queueCard(file.id, say("review_title", file), ending),
    row(link("all_months", linkTo("use"), { className: "button plain" })),
  ];
}
