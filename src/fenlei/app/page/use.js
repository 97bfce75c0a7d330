// Labelling a month's file, reviewing it, and downloading it.
import { confirmation, dropZone, removeButton, takeExample } from "./data.js";
import {
  button,
  card,
  download,
  items,
  link,
  main,
  notYet,
  onward,
  plainButton,
  quiet,
  row,
  warnings,
} from "./parts.js";
import { queueCard } from "./queue.js";
import { element, stemOf } from "./shared.js";
import { app, linkTo } from "./state.js";
import { say } from "./words.js";

export function useView({ files, model, name }) {
  if (!model) return notYet("needs_model", "to_train", "train");
  const months = files.filter((file) => file.is_month);
  const read = months.filter((file) => file.reading).reverse();
  const reviewed = read.find(({ id }) => `${id}` === app.part);
  if (reviewed) return reviewView(reviewed);
  const example =
    name === say("example") && !months.length && row(plainButton("try_example_month", takeExample));
  return [
    confirmation(months),
    read.length > 0 && card(say("months_title"), items(read.map(monthItem))),
    card(say("use_title"), quiet(say("use_help", { id: model })), dropZone("drop_month"), example),
    read.length > 0 && onward("to_improve", "improve"),
  ];
}

const downloadButton = ({ id, name }, more) =>
  button(
    "download_workbook",
    () => download(`files/${id}/workbook`, `${stemOf(name)}-${say("labelled")}`),
    more,
  );

function monthItem(file, at) {
  const { id, name, counts, notes } = file;
  const isDone = counts.labelled >= counts.flagged + counts.spot_checks;
  const [onReview, onDownload] = [!isDone, isDone].map((isNext) => ({
    className: `button small ${isNext ? "" : "plain"}`,
    autofocus: isNext && !at,
  }));
  return [
    main(
      element("strong", {}, name),
      element("div", { className: "quiet" }, say("month_counts", counts)),
    ),
    link("start_review", linkTo("use", id), { ...onReview, id: `review-${id}` }),
    downloadButton(file, { ...onDownload, id: `download-${id}` }),
    removeButton(file),
    warnings(notes),
  ];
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
