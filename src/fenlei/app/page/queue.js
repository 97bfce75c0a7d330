// One text at a time from a list: the rows to label, to mend or to review.
import { chooser } from "./chooser.js";
import { button, card, plainButton, quiet, row, tag } from "./parts.js";
import { element, highlighted, keepingFocus } from "./shared.js";
import { app, attempt, labelOf, namesOf, ownActions, post, reload, undo } from "./state.js";
import { language, say } from "./words.js";

export const [TO_LABEL, TO_MEND] = [0, -1];
const LEAST_SEEN_PIXELS = 40;

/** `ending` is what to show once no row waits. */
export function queueCard(list, title, ending) {
  let [shown, isBusy] = [null, false];
  const classes = chooser(
    answer,
    { ArrowRight: () => answer(null), ArrowLeft: takeBack },
    isInView,
  );
  const [about, text] = [
    row(),
    element("p", { id: "text", className: "text", ariaLive: "polite" }),
  ];
  const saved = element("span", { id: "saved", className: "quiet", role: "status" });
  const undoButton = plainButton("undo", takeBack);
  const skipButton = plainButton("skip", () => answer(null));
  const saveButton =
    app.project.multilabel && button("save_classes", classes.save, { className: "small" });
  const asking = element("div", { hidden: true }, about, text, classes.parts);
  const ended = element("div", { hidden: true });
  const keys = quiet(say(app.project.multilabel ? "keys_several" : "keys"));

  /** If it is not, it is brought there. */
  function isInView() {
    const { top } = text.getBoundingClientRect();
    const isSeen = top >= 0 && top + LEAST_SEEN_PIXELS <= innerHeight;
    if (!isSeen) made.scrollIntoView();
    return isSeen;
  }

  /** A key that comes before the next text is on show was meant for the last one. `work` returns
   * what to say, and perhaps what is next. */
  async function step(work) {
    if (isBusy) return;
    isBusy = true;
    saved.textContent = "";
    let [done, next] = ["", null];
    const isDone = await attempt(async () => ([done, next] = await work()));
    if (!isDone) await reload().catch(() => {}); // Another tab may have changed the classes.
    next ??= await post(`lists/${list}`).catch(() => null);
    if (next) await show(next);
    saved.textContent = done;
    isBusy = false;
  }

  function answer(ids) {
    if (!shown) return;
    step(async () => {
      const given = { rows: { [shown.id]: shown.revision }, classes: ids };
      const next = await post(`lists/${list}/answer`, given);
      ownActions.add(next.action);
      return [ids ? say("saved", { label: labelOf(ids) }) : say("skipped"), next];
    });
  }

  function takeBack() {
    const action = ownActions.all().at(-1);
    if (action) step(async () => [(await undo(action, false)).said[language]]);
  }

  function facts(own, waiting) {
    const { is_random: isRandom, file, reason, label, suggested, machine } = own;
    const plain = (words) => element("span", { className: "quiet" }, words);
    const why = app.project.files.find(({ id }) => id === file)?.reasons[reason]?.[language];
    const named = (word, ids, source) =>
      ids?.length > 0 && tag(say(word, { label: labelOf(ids) }), source);
    const left = list !== TO_LABEL && plain(say("rows_waiting", { count: waiting }));
    if (isRandom) return [plain(say("random_row")), left];
    return [
      named("labelled_as", label, "person"),
      labelOf(label ?? []) !== labelOf(suggested ?? []) && named("suggested", suggested, "model"),
      named("machine_says", machine, "machine"),
      own.copies_disagree && element("span", { className: "flag" }, say("copies_disagree")),
      why && plain(why),
      left,
    ];
  }

  async function show({ row: next, waiting, skipped }) {
    // The doubts lie below a result, so they take the focus only once a person has gone to them.
    const isFree = list !== TO_MEND && document.activeElement.id === "view";
    const hadFocus = made.contains(document.activeElement) || isFree;
    if (next?.suggested && namesOf(next.suggested).length < next.suggested.length) await reload();
    const wasShown = shown;
    shown = next;
    [asking.hidden, ended.hidden] = [!next, Boolean(next)];
    undoButton.disabled = !ownActions.all().length;
    for (const part of [skipButton, saveButton, keys]) if (part) part.hidden = !next;
    if (next) {
      const cut =
        next.length > Array.from(next.text).length ? say("text_cut", { length: next.length }) : "";
      about.replaceChildren(...facts(next, waiting).filter(Boolean));
      text.replaceChildren(...highlighted(next.text, next.is_random ? [] : next.phrases), cut);
      text.scrollTop = 0;
      classes.reset((list === TO_MEND ? next.label : next.suggested) ?? []);
      if (hadFocus) classes.focus();
      if (hadFocus && wasShown) isInView();
      return;
    }
    const again = button(
      "show_skipped",
      () => step(() => post(`lists/${list}/skipped`).then(() => [""])),
      { className: "small" },
    );
    const left = skipped > 0 && row(say("rows_skipped", { count: skipped }), again);
    keepingFocus(() => ended.replaceChildren(element("div", {}, left || ending)));
    if (hadFocus) (ended.querySelector("a, button") ?? undoButton).focus();
  }

  const made = card(title, asking, ended, row(saveButton, skipButton, undoButton, saved), keys);
  step(async () => [""]);
  return made;
}
