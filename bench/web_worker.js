// node web_worker.js FOLDER CALLS: the WebAssembly contender of web.py.
//
// For each precision that it is sent on a line, it passes FOLDER/x through FOLDER/model.rrnn in that
// many calls, and answers with the least seconds of three passes. The first time, it writes FOLDER/y.
import { readFileSync, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { load } from "../js/index.node.js";

const [folder, calls] = [process.argv[2], Number(process.argv[3])];
const x = new Float32Array(Uint8Array.from(readFileSync(`${folder}/x`)).buffer);
const cut = (array, size = array.length / calls) =>
  Array.from({ length: calls }, (_, i) => array.subarray(i * size, (i + 1) * size));

async function passIn(precision) {
  const model = await load(readFileSync(`${folder}/model.rrnn`), { precision });
  const y = new Float32Array((x.length / model.inputSize) * model.outputSize);
  const [stream, inputs, options] = [model.stream(), cut(x), cut(y).map((out) => ({ out }))];
  const pass = () => {
    stream.reset();
    const start = performance.now();
    for (let i = 0; i < calls; ++i) stream.process(inputs[i], options[i]);
    return (performance.now() - start) / 1000;
  };
  for (let seconds = 0; seconds < 1; ) seconds += pass(); // V8 optimises what has run for a while.
  writeFileSync(`${folder}/y`, y);
  return pass;
}

const passes = {};
for await (const precision of createInterface(process.stdin)) {
  passes[precision] ??= await passIn(precision);
  console.log(Math.min(...[1, 2, 3].map(passes[precision])));
}
