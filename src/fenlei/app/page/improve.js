// Training again, choosing among the models, the trends, and taking everything away.
import {
  card,
  download,
  draft,
  items,
  main,
  notYet,
  pageLink,
  plainButton,
  quiet,
  row,
  tag,
} from "./parts.js";
import { element, percent } from "./shared.js";
import { act, app, classColumns, post } from "./state.js";
import { resultCard, trainingCard } from "./train.js";
import { say } from "./words.js";

export function improveView({ models, files, jobs, name }) {
  if (!models.length) return notYet("needs_model", "to_train", "train");
  const hasMonths = files.some((file) => file.model);
  return [
    trainingCard(),
    models.length > 1 && !jobs.train?.running && resultCard(models[0]),
    card(
      say("models_title"),
      items(models.map(modelItem)),
      models.length > 1 && quiet(say("models_help")),
    ),
    card(
      say("trends_title"),
      quiet(say(hasMonths ? "trends_help" : "needs_month")),
      hasMonths && reportButtons(),
    ),
    card(
      say("labels_title"),
      quiet(say("labels_help")),
      row(plainButton("download_labels", () => download("labels", name))),
    ),
  ];
}

function reportButtons() {
  const { name, month_columns: ofFiles } = app.project;
  const columns = [...new Set([...ofFiles, ...classColumns()])];
  const by = draft(
    element(
      "select",
      { id: "report_by" },
      new Option(say("by_nothing"), ""),
      columns.map((column) => new Option(column, column)),
    ),
  );
  const path = (start) => (by.value ? `${start}?${new URLSearchParams({ by: by.value })}` : start);
  const open = pageLink("open_trends", path("trends"));
  by.onchange = () => (open.href = pageLink("open_trends", path("trends")).href);
  return row(
    columns.length > 0 && element("label", {}, say("report_by"), by),
    open,
    plainButton("download_trends", () =>
      download(path("trends/workbook"), `${name}-${say("trends_title")}`),
    ),
  );
}

function modelItem(model) {
  const { id, score, has_report: hasReport } = model;
  const scored =
    typeof score === "number" ? say("score", { score: percent(score) }) : say("no_score");
  return [
    main(say("model_made", model), element("div", { className: "quiet" }, scored)),
    id === app.project.model
      ? tag(say("in_use"), "done")
      : plainButton("use_this", () => act(() => post(`models/${id}/use`)), `use-${id}`),
    hasReport && pageLink("open_report", `models/${id}/report`, `report-${id}`),
    plainButton(
      "download_model",
      () => download(`models/${id}/file`, `${app.project.name}-${id}`),
      `model-${id}`,
    ),
  ];
}
