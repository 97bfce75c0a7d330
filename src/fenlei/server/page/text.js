// One text: its label, the confidence and the deciding words.

import {
  barRow,
  byId,
  call,
  highlighted,
  latestOnly,
  percent,
  session,
  showProblem,
} from "./shared.js";
import { say } from "./words.js";

const PAUSE_MS = 200;
const GUESSES = 3;

let answer = null;
let problem = null;
let timer;

const run = latestOnly((found) => {
  problem = found;
  if (problem) answer = null;
  showText();
});

async function ask(text, signal) {
  const explain = text.length <= session.model.limits.explained_characters;
  const top = session.model.multilabel ? session.model.classes.length : GUESSES;
  const body = JSON.stringify({ texts: [text], top, explain });
  const { predictions, checksum } = await (await call("predict", body, signal)).json();
  return { text, checksum, ...predictions[0] };
}

async function classify(signal) {
  const text = byId("text").value;
  let found = text.trim() ? await ask(text, signal) : null;
  if (found && found.checksum !== session.model.checksum) {
    await session.onNewModel(signal);
    found = await ask(text, signal); // What to ask for depends on the model.
  }
  answer = found;
}

export function dropOldAnswer() {
  if (!answer || answer.checksum === session.model.checksum) return;
  answer = null;
  run(classify);
}

export function showText() {
  byId("text").placeholder = say("text_hint");
  showProblem("text-problem", problem);
  byId("answer").hidden = !answer;
  if (!answer) return;
  const { text, predicted, confidence, review, reason, top, explanation = [] } = answer;
  const given = [predicted ?? []].flat();
  const isSeveral = given.length > 1;
  const named = top
    .filter(({ label }) => given.includes(label))
    .map((each) => (isSeveral ? `${each.label} (${percent(each.confidence)})` : each.label));
  byId("label").textContent = named.join(say("between")) || say("no_label");
  byId("confidence").textContent = percent(confidence);
  byId("confidence").parentElement.hidden = isSeveral || !given.length;
  byId("review").className = review ? "warning" : "fine";
  byId("review").textContent = review ? say("review", { reason: say(reason) }) : say("no_review");
  if (reason && !review) byId("review").textContent += ` (${say(reason)})`;
  byId("explanation").hidden = !explanation.length;
  byId("marked").replaceChildren(...highlighted(text, explanation));
  byId("guesses").replaceChildren(
    ...top
      .slice(0, given.length + GUESSES - 1 || GUESSES)
      .map((guess) => barRow(guess.label, guess.confidence, percent(guess.confidence))),
  );
}

byId("text").addEventListener("input", () => {
  clearTimeout(timer);
  [answer, problem] = [null, null];
  showText();
  run(() => {}); // Cancels the request for the earlier text.
  timer = setTimeout(() => run(classify), PAUSE_MS);
});
