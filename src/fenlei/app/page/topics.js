// Suggested classes to keep, merge and rename; and the matters that recur.
import {
  card,
  draft,
  form,
  items,
  jobStatus,
  main,
  notes,
  plainButton,
  quiet,
  row,
  submitButton,
} from "./parts.js";
import { byId, element, keepingFocus } from "./shared.js";
import { act, app, change, post } from "./state.js";
import { say } from "./words.js";

const [KEEP, LEAVE] = ["keep", "leave"];

export const topicsCard = () => element("div", { id: "topics", className: "stack" }, cards());

/** Nothing else is redrawn, so that typing in the classes is not disturbed. */
export const showTopics = () => keepingFocus(() => byId("topics")?.replaceChildren(...cards()));

function cards() {
  const { discovery, jobs } = app.project;
  const isRunning = jobs.discover?.running;
  const found = !isRunning && discovery;
  return [
    card(
      say("topics_title"),
      quiet(say(found?.topics?.length ? "topics_choose" : "topics_help")),
      jobStatus("discover"),
      found?.topics?.length ? [notes(found.notes), choosing(found.topics)] : !isRunning && asking(),
    ),
    found?.recurring?.length > 0 &&
      card(say("matters_title"), quiet(say("matters_help")), items(found.recurring.map(matter))),
  ].filter(Boolean);
}

function asking() {
  const { llm } = app.project;
  const count = element("input", {
    id: "topic_count",
    name: "count",
    type: "number",
    min: 2,
    max: 100,
    className: "when",
    placeholder: say("topics_auto"),
  });
  const naming = element("input", { type: "checkbox", name: "named", checked: true });
  const start = (given) =>
    act(() => post("topics", { count: given.count || null, named: Boolean(given.named) }));
  return form(
    start,
    llm && row(element("label", {}, naming, say("topics_named", llm))),
    row(submitButton("suggest_classes"), element("label", {}, say("topic_count"), draft(count))),
  );
}

const examples = ({ typical }) =>
  typical.map((text) => element("p", { className: "quiet note" }, text));

function choosing(topics) {
  // A draft belongs to its topic, and not to the same place in a later list.
  const idOf = (kind, { name, size }) => `${kind}-${encodeURIComponent(name)}-${size}`;
  const names = topics.map((topic) =>
    draft(
      element("input", {
        id: idOf("topic", topic),
        type: "text",
        className: "main",
        value: topic.name,
        required: true,
        maxLength: 255,
        ariaLabel: say("class_name"),
        oninput: nameOptions,
      }),
    ),
  );
  const fates = topics.map((topic, own) =>
    draft(
      element(
        "select",
        {
          id: idOf("fate", topic),
          className: "fate",
          ariaLabel: topic.name,
          onchange: nameOptions,
        },
        new Option(say("topic_keep"), KEEP),
        new Option(say("topic_leave"), LEAVE),
        topics.map((_, at) => at !== own && new Option("", at)),
      ),
    ),
  );

  /** A topic can be merged only into one that is kept. */
  function nameOptions() {
    for (const fate of fates)
      if (fates[fate.value] && fates[fate.value].value !== KEEP)
        fate.value = fates[fate.value].value;
    for (const [own, fate] of fates.entries()) {
      names[own].disabled = fate.value !== KEEP;
      for (const option of [...fate.options].slice(2)) {
        option.text = say("topic_merge", { name: names[option.value].value });
        option.disabled = fates[option.value].value !== KEEP;
      }
    }
  }

  function keep(_, taken) {
    const kept = topics
      .map(({ description }, at) => ({
        name: (names[fates[at].value] ?? names[at]).value,
        description,
      }))
      .filter((_, at) => fates[at].value !== LEAVE);
    act(() => change("topics/keep", { kept }).then(taken));
  }

  nameOptions();
  const listed = topics.map((topic, at) => [
    names[at],
    element("span", { className: "quiet" }, say("row_count", { rows: topic.size })),
    fates[at],
    examples(topic),
  ]);
  const discard = plainButton("topics_discard", () => act(() => post("topics/keep", { kept: [] })));
  return form(keep, items(listed), row(submitButton("topics_add", ""), discard));
}

function matter(own) {
  const days = [...new Set([own.first, own.last])].join(" – ");
  const counts = say(own.people < own.size ? "matter_people" : "row_count", {
    rows: own.size,
    people: own.people,
  });
  return [
    main(element("strong", {}, own.name)),
    element("span", { className: "quiet" }, `${counts} ${days}`),
    examples(own),
  ];
}
