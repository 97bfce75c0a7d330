// Everything that a page says comes from the server's catalogue.
const WORDS = {};

/** They include the reasons that the served model gives. */
export async function fetchWords() {
  Object.assign(WORDS, await (await fetch("page/words.json")).json());
}

await fetchWords();
const chosen = localStorage.getItem("language");

export let language = chosen in WORDS ? chosen : navigator.language.startsWith("zh") ? "zh" : "en";

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
  localStorage.setItem("language", language);
}

export function say(key, values = {}) {
  const wording = Object.hasOwn(WORDS[language], key) ? WORDS[language][key] : key;
  return wording.replace(
    /\{(\w+)\}/g,
    (whole, name) => values[name]?.toLocaleString(language) ?? whole,
  );
}

/** Fill in the words of the page's fixed parts. */
export function sayFixedWords() {
  document.documentElement.lang = language === "zh" ? "zh-Hans" : "en";
  for (const part of document.querySelectorAll("[data-say]"))
    part.textContent = say(part.dataset.say);
}
