// One text at a time from a list: the rows to label, to mend or to review.
import { chooser } from "./chooser.js";
import { button, card, plainButton, quiet, row, tag } from "./parts.js";
import { element, highlighted, keepingFocus } from "./shared.js";
import { app, attempt, namesOf, post, reload } from "./state.js";
import { language, say } from "./words.js";

export const [TO_LABEL, TO_MEND] = [0, -1];

/** `ending` is what to show once no row waits. */
export function queueCard(list, title, ending) {
  const actions = [];
  let [shown, isBusy] = [null, false];
  const classes = chooser(answer, { ArrowRight: () => answer(null), ArrowLeft: undo });
  const [about, text] = [
    row(),
    element("p", { id: "text", className: "text", ariaLive: "polite" }),
  ];
  const saved = element("span", { id: "saved", className: "quiet", role: "status" });
  const undoButton = plainButton("undo", undo);
  const skipButton = plainButton("skip", () => answer(null));
  const saveButton =
    app.project.multilabel && button("save_classes", classes.save, { className: "small" });
  const asking = element("div", { hidden: true }, about, text, classes.parts);
  const ended = element("div", { hidden: true });
  const keys = quiet(say(app.project.multilabel ? "keys_several" : "keys"));

  /** A key that comes before the next text is on show was meant for the last one. */
  async function step(work, done = "") {
    if (isBusy) return;
    isBusy = true;
    saved.textContent = "";
    let next;
    if (await attempt(async () => (next = await work()))) saved.textContent = done;
    next ??= await post(`lists/${list}`).catch(() => null); // It may have changed in another tab.
    if (next) await show(next);
    isBusy = false;
  }

  function answer(ids) {
    if (!shown) return;
    const done = ids
      ? say("saved", { label: namesOf(ids).join(say("between")) || say("no_label") })
      : say("skipped");
    step(
      () => post(`lists/${list}/answer`, { rows: { [shown.id]: shown.revision }, classes: ids }),
      done,
    );
  }

  function undo() {
    if (actions.length)
      step(() => post(`undo/${actions.pop()}`).then(() => post(`lists/${list}`)), say("undone"));
  }

  function facts({ is_random: isRandom, file, reason, label, suggested }, waiting) {
    const why = app.project.files.find(({ id }) => id === file)?.reasons[reason]?.[language];
    const named = (word, ids) =>
      ids?.length > 0 && tag(say(word, { label: namesOf(ids).join(say("between")) }));
    const left =
      list !== TO_LABEL &&
      element("span", { className: "quiet" }, say("rows_waiting", { count: waiting }));
    if (isRandom) return [element("span", { className: "quiet" }, say("random_row")), left];
    return [named("labelled_as", label), named("suggested", suggested), why && tag(why), left];
  }

  async function show({ row: next, action, waiting, skipped }) {
    if (action && action !== actions.at(-1)) actions.push(action);
    const hadFocus = made.contains(document.activeElement) || document.activeElement.id === "view";
    if (next?.suggested && namesOf(next.suggested).length < next.suggested.length) await reload();
    shown = next;
    [asking.hidden, ended.hidden, undoButton.disabled] = [!next, Boolean(next), !actions.length];
    for (const part of [skipButton, saveButton, keys]) if (part) part.hidden = !next;
    if (next) {
      const cut =
        next.length > Array.from(next.text).length ? say("text_cut", { length: next.length }) : "";
      about.replaceChildren(...facts(next, waiting).filter(Boolean));
      text.replaceChildren(...highlighted(next.text, next.is_random ? [] : next.phrases), cut);
      classes.reset((list === TO_MEND ? next.label : next.suggested) ?? []);
      if (hadFocus) classes.focus();
      return;
    }
    const again =
      skipped > 0 &&
      plainButton("show_skipped", () =>
        step(() => post(`lists/${list}/skipped`).then(() => post(`lists/${list}`))),
      );
    keepingFocus(() => ended.replaceChildren(element("div", {}, ending, again && row(again))));
    if (hadFocus) (ended.querySelector("a, button") ?? undoButton).focus();
  }

  const made = card(title, asking, ended, row(saveButton, skipButton, undoButton, saved), keys);
  made.refresh = () => step(() => post(`lists/${list}`));
  made.refresh();
  return made;
}
