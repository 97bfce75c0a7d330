// The list of projects, and starting one.
import { dropZone, takeExample } from "./data.js";
import { button, card, items, main, plainButton, quiet, row, warning } from "./parts.js";
import { call, element } from "./shared.js";
import { act } from "./state.js";
import { language, say } from "./words.js";

export function homeView({ projects, folder }) {
  const example = button("try_example", takeExample, { className: "plain" });
  return [
    card(
      say("start_title"),
      element("p", {}, say("start_help")),
      dropZone("drop_first"),
      row(example),
    ),
    projects.length > 0 &&
      card(
        say("your_projects"),
        items(projects.map(projectItem)),
        quiet(say("kept_in", { folder })),
      ),
  ];
}

function projectItem({ id: folder, name, is_copy: isCopy, rows, labelled, problem }) {
  const id = encodeURIComponent(folder);
  const remove = () =>
    confirm(say("confirm_delete_project", { name: isCopy ? folder : name })) &&
    act(() => call(`api/${id}/delete`, "{}"));
  return [
    main(
      problem ? name : element("a", { href: `#${id}` }, name),
      isCopy && element("div", { className: "quiet" }, say("copy_in", { folder })),
    ),
    !problem && element("span", { className: "quiet" }, say("rows_labelled", { rows, labelled })),
    plainButton("delete", remove, `delete-${id}`),
    problem && warning(problem[language]),
  ];
}
