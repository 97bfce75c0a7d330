// A file's sheets with their first rows, for ticking the sheets and columns to read.
import { element } from "./shared.js";
import { say } from "./words.js";

const ENCODINGS = {
  "utf-8": "UTF-8",
  gb18030: "GBK / GB18030",
  big5hkscs: "Big5",
  cp932: "Shift JIS",
  cp949: "EUC-KR",
  "utf-16": "UTF-16",
  cp1252: "Windows-1252",
};

/** For each sheet, whether to read it, and its columns in each role. `grouping` is an earlier file's group column. */
export function likelyChoices({ tables }, grouping) {
  return tables.map(({ is_data: wanted, text, label, columns }) => {
    const group = Object.keys(columns).filter((name) => name === grouping && !text.includes(name));
    return { wanted, text: [...text], label: label.filter((name) => name !== grouping), group };
  });
}

/** The wanted sheets as [sheet, choice] pairs; none unless each has a text column. */
export function wantedSheets({ tables }, choices) {
  const wanted = tables
    .map((table, at) => [table, choices[at]])
    .filter(([, choice]) => choice.wanted);
  return wanted.every(([, choice]) => choice.text.length) ? wanted : [];
}

export function encodingField(found, chosen, choose) {
  const automatic = found && !chosen ? say("found_encoding", { name: found }) : say("automatic");
  const options = Object.entries({ "": automatic, ...ENCODINGS }).map(
    ([value, name]) => new Option(name, value),
  );
  const list = element("select", { id: "encoding", onchange: () => choose(list.value) }, options);
  list.value = chosen ?? "";
  return element("label", { className: "field" }, say("encoding"), list);
}

/** `roles` are "text", and perhaps "label" and "group". `changed` is called after each tick. */
export function sheetTables({ tables }, choices, roles, changed) {
  const several = tables.length > 1 && element("p", { className: "quiet" }, say("several_sheets"));
  const parts = tables.map((table, at) =>
    sheetTable(table, choices[at], roles, changed, tables.length > 1 && at),
  );
  return element("div", { id: "columns" }, several, parts);
}

function sheetTable(table, choice, roles, changed, place) {
  const names = Object.keys(table.columns);
  const missing = element("p", { className: "warning", role: "status" }, say("no_text_column"));
  const head = element("tr", {}, names.map(heading));
  const rows = (table.columns[names[0]] ?? []).map((_, row) =>
    element(
      "tr",
      {},
      names.map((name) =>
        element("td", { title: table.columns[name][row] }, table.columns[name][row]),
      ),
    ),
  );
  const grid = element("div", { className: "grid" }, element("table", {}, head, rows));
  const cut =
    names.length < table.width && say("columns_cut", { shown: names.length, columns: table.width });

  function show() {
    grid.hidden = !choice.wanted;
    missing.hidden = !choice.wanted || choice.text.length > 0;
    for (const box of head.querySelectorAll("input"))
      box.checked = choice[box.name].includes(box.value);
  }

  function tick({ target: { name: role, value: column, checked } }) {
    for (const each of roles) {
      const stays = (name) =>
        name === column ? checked && each === role : choice[each].includes(name);
      choice[each] = names.filter(stays);
    }
    if (role === "group" && checked) choice.group = [column];
    show();
    changed();
  }

  function heading(name) {
    const number = /^column (\d+)$/.exec(name)?.[1];
    const title = number ? say("unnamed_column", { number }) : name;
    const box = (role) => ({
      type: "checkbox",
      name: role,
      value: name,
      onchange: tick,
      ariaLabel: `${title}: ${say(`as_${role}`)}`,
    });
    const boxes = roles.map((role) =>
      element("label", {}, element("input", box(role)), say(`as_${role}`)),
    );
    return element("th", {}, element("div", { title }, title), boxes);
  }

  function want({ target }) {
    choice.wanted = target.checked;
    show();
    changed();
  }

  show();
  requestAnimationFrame(() => {
    const ticked = head.querySelector("th:has(:checked)");
    if (ticked)
      grid.scrollLeft =
        ticked.offsetLeft + ticked.offsetWidth > grid.clientWidth ? ticked.offsetLeft : 0;
  });
  const wanted = element("input", { type: "checkbox", checked: choice.wanted, onchange: want });
  const title = place !== false && element("label", { className: "sheet" }, wanted, table.name);
  return element("div", {}, title, grid, cut && element("p", { className: "quiet" }, cut), missing);
}
