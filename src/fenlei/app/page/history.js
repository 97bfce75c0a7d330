// All that was done, the latest first, and undoing any of it.
import { card, items, main, pager, plainButton, quiet } from "./parts.js";
import { showRows } from "./rows.js";
import { element, keepingFocus } from "./shared.js";
import { attempt, post, reload, undo } from "./state.js";
import { language, say } from "./words.js";

export function historyView() {
  const list = element("div", { id: "actions" });

  async function show(page) {
    const found = await post("history", { page });
    const turn = (to) => attempt(() => show(to)).then(() => scrollTo(0, 0));
    const parts = found.total
      ? [items(found.actions.map((each) => item(each, page))), pager(found, turn)]
      : [element("p", { className: "empty" }, say("no_history"))];
    keepingFocus(() => list.replaceChildren(...parts));
  }

  function item({ id, made, said, undone, rows }, page) {
    const takeBack = () => attempt(() => undo(id).finally(() => reload().then(() => show(page))));
    return [
      element("time", { className: "quiet" }, made?.slice(0, 16)),
      main(element(undone ? "s" : "span", {}, said[language])),
      rows > 0 && plainButton("show_rows", () => showRows({ action: id }), `rows-${id}`),
      undone
        ? element("span", { className: "quiet" }, say("was_undone"))
        : plainButton("undo", takeBack, `undo-${id}`),
    ];
  }

  attempt(() => show(0));
  return card(say("step_history"), quiet(say("history_help")), list);
}
