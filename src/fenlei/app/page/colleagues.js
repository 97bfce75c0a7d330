// Sheets for colleagues, how well they agree, and settling what they dispute.
import {
  download,
  draft,
  form,
  items,
  notes,
  quiet,
  row,
  submitButton,
  tag,
  textField,
} from "./parts.js";
import { element, keepingFocus } from "./shared.js";
import { app, attempt, change, labelOf, post, reload } from "./state.js";
import { say } from "./words.js";

const USUAL_ROWS = 100;
let isOpen = false;

/** `changed` is called once a dispute has been settled. */
export function colleaguesCard(changed) {
  const returned = element("div", { id: "returned" });
  const made = element(
    "details",
    { id: "colleagues", className: "card", open: isOpen },
    element("summary", {}, element("h2", {}, say("colleagues_title"))),
    quiet(say("colleagues_help")),
    handingOut(),
    returned,
  );
  made.ontoggle = () => (isOpen = made.open);

  async function show() {
    const { people, notes: agreement, disputes, disputed } = await post("sheets/summary");
    if (!people.length) return;
    made.open = true;
    const parts = [
      row(people.map((each) => tag(say("colleague_labels", each), "colleague"))),
      notes(agreement),
      disputed > 0 && [
        element("h3", {}, say("disputes_title", { count: disputed })),
        quiet(say("disputes_help")),
        items(disputes.map(dispute)),
      ],
    ];
    keepingFocus(() => returned.replaceChildren(element("div", {}, parts)));
  }

  function dispute({ id, text, revision, is_tied: isTied, votes }) {
    const settle = (classes) =>
      attempt(() =>
        change("sheets/settle", { rows: { [id]: revision }, classes }, true).finally(() =>
          reload().then(show).then(changed),
        ),
      );
    const buttons = votes.map(({ classes, by }) =>
      element(
        "button",
        { type: "button", className: "plain small vote", onclick: () => settle(classes) },
        say("vote", { label: labelOf(classes), names: by.join(say("between")) }),
      ),
    );
    return [
      element("p", { className: "disputed" }, text),
      buttons,
      isTied && element("span", { className: "flag" }, say("tied")),
    ];
  }

  show().catch(() => {});
  return made;
}

function handingOut() {
  const rows = element("input", {
    id: "rows_each",
    name: "rows",
    type: "number",
    className: "when",
    min: 1,
    max: 2000,
    value: USUAL_ROWS,
    required: true,
  });
  const names = textField("colleague_names", { required: true });
  const get = (given) =>
    download(
      `sheets?${new URLSearchParams({ names: names.value, rows: given.rows })}`,
      `${app.project.name}-${say("sheets_to_label")}`,
    );
  return form(
    get,
    row(
      names,
      element("label", {}, say("rows_each"), draft(rows)),
      submitButton("download_sheets"),
    ),
  );
}
