// One text: its label, the confidence and the deciding words.

import { barRow, byId, call, element, latestOnly, percent, session, showProblem } from "./shared.js";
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

async function classify(signal) {
  const text = byId("text").value;
  if (!text.trim()) {
    answer = null;
    return;
  }
  const explain = text.length <= session.model.limits.explained_characters;
  const body = JSON.stringify({ texts: [text], top: GUESSES, explain });
  const { predictions } = await (await call("predict", body, signal)).json();
  answer = { text, ...predictions[0] };
}

function highlighted(text, phrases) {
  const characters = Array.from(text); // Offsets count code points, and an emoji is two units.
  const strongest = Math.max(...phrases.map((phrase) => phrase.weight));
  const parts = [];
  let done = 0;
  for (const { start, end, weight } of [...phrases].sort((a, b) => a.start - b.start)) {
    const mark = element("mark", {}, characters.slice(start, end).join(""));
    mark.style.setProperty("--strength", 0.3 + 0.55 * (weight / strongest || 0));
    parts.push(characters.slice(done, start).join(""), mark);
    done = end;
  }
  return [...parts, characters.slice(done).join("")];
}

export function showText() {
  byId("text").placeholder = say("text_hint");
  showProblem("text-problem", problem);
  byId("answer").hidden = !answer;
  if (!answer) return;
  const { text, predicted, confidence, review, reason, top, explanation = [] } = answer;
  byId("label").textContent = [predicted ?? []].flat().join(say("between")) || say("no_label");
  byId("confidence").textContent = percent(confidence);
  byId("review").className = review ? "warning" : "fine";
  byId("review").textContent = review ? say("review", { reason: say(reason) }) : say("no_review");
  if (reason && !review) byId("review").textContent += ` (${say(reason)})`;
  byId("explanation").hidden = !explanation.length;
  byId("marked").replaceChildren(...highlighted(text, explanation));
  byId("guesses").replaceChildren(
    ...top.map((guess) => barRow(guess.label, guess.confidence, percent(guess.confidence))),
  );
}

byId("text").addEventListener("input", () => {
  clearTimeout(timer);
  timer = setTimeout(() => run(classify), PAUSE_MS);
});
