// Reads {path: texts} and writes, for each file, the outputs that onnxruntime-web gives each text.
import { readFileSync } from "node:fs";
import * as ort from "onnxruntime-web";

const files = [];
for (const [path, texts] of Object.entries(JSON.parse(readFileSync(0, "utf8")))) {
  const session = await ort.InferenceSession.create(path);
  const answers = [];
  for (const text of texts) {
    const outputs = await session.run({ text: new ort.Tensor("string", [text]) });
    const listed = Object.entries(outputs).map(([name, value]) => [name, [...value.data]]);
    answers.push(Object.fromEntries(listed));
  }
  files.push(answers);
}
process.stdout.write(JSON.stringify(files));
