// The frame of the page: its language, the API key, and what the model is.

import { showFile } from "./file.js";
import { byId, call, latestOnly, Problem, session, showProblem } from "./shared.js";
import { dropOldAnswer, showText } from "./text.js";
import { fetchWords, say, sayFixedWords, switchLanguage } from "./words.js";

let problem = null;

const run = latestOnly((found) => {
  problem = found;
  showPage();
});

async function fetchModel(signal) {
  session.model = await (await call("model", undefined, signal)).json();
}

function aboutModel({ classes, rows, scores, multilabel }) {
  const about = say("about", { classes: classes.length, rows });
  if (multilabel || scores.accuracy === undefined) return about;
  return about + say("accuracy", { accuracy: `${(100 * scores.accuracy).toFixed(1)}%` });
}

function showPage() {
  sayFixedWords();
  byId("about").textContent = session.model ? aboutModel(session.model) : "";
  const needsKey = problem?.kind === "wrong_key";
  byId("key-form").hidden = !needsKey;
  showProblem("page-problem", needsKey && !session.key ? null : problem);
  document.querySelector("main").hidden = !session.model;
  showText();
  showFile();
  if (needsKey) byId("key").focus();
}

// The key may be changed while the page is open.
session.onWrongKey = () => {
  problem = new Problem("wrong_key");
  showPage();
};

// The server may swap its model at any time, and each answer says which one gave it.
session.onNewModel = async (signal) => {
  await Promise.all([fetchModel(signal), fetchWords()]);
  dropOldAnswer();
  showPage();
};

byId("language").addEventListener("click", () => {
  switchLanguage();
  showPage();
});
byId("key-form").addEventListener("submit", (event) => {
  event.preventDefault();
  session.key = byId("key").value.trim();
  run(fetchModel).then(() => problem || byId("text").focus());
});

showPage();
run(fetchModel);
