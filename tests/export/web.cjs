// Reads {path: texts} and writes, for each file, the outputs that onnxruntime-web gives each text.
const fs = require("node:fs");
const ort = require("onnxruntime-web");

async function answers(path, texts) {
  const session = await ort.InferenceSession.create(fs.readFileSync(path));
  const found = [];
  for (const text of texts) {
    const outputs = await session.run({ text: new ort.Tensor("string", [text]) });
    const listed = Object.entries(outputs).map(([name, value]) => [name, [...value.data]]);
    found.push(Object.fromEntries(listed));
  }
  return found;
}

async function main() {
  ort.env.wasm.numThreads = 1;
  const found = [];
  for (const job of Object.entries(JSON.parse(fs.readFileSync(0, "utf8")))) {
    found.push(await answers(...job));
  }
  process.stdout.write(JSON.stringify(found));
}

main();
