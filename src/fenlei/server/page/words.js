// Everything that the page says comes from the server's catalogue.

const WORDS = await (await fetch("page/words.json")).json();

export let language = navigator.language.startsWith("zh") ? "zh" : "en";

export function switchLanguage() {
  language = language === "zh" ? "en" : "zh";
}

export function say(key, values = {}) {
  const wording = WORDS[language][key] ?? key;
  return wording.replace(/\{(\w+)\}/g, (whole, name) => values[name]?.toLocaleString(language) ?? whole);
}
