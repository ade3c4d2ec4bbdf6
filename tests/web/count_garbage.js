// node --no-opt count_garbage.js MODEL.rrnn: the bytes of garbage that a block makes in the worklet.
//
// A browser's audio thread has no such counter, so this stands in for its globals. Without the
// optimiser, nothing that the source allocates can be optimised away.
import { readFileSync } from "node:fs";
import { getHeapSpaceStatistics } from "node:v8";
import { load } from "../../js/index.node.js";

let [Processor, processor, posts] = [undefined, undefined, 0];
Object.assign(globalThis, {
  currentFrame: 0,
  registerProcessor: (_name, type) => {
    Processor = type;
  },
  AudioWorkletProcessor: class {
    port = { postMessage: () => ++posts };
  },
  AudioWorkletNode: class {
    port = {};
    constructor(_context, _name, { processorOptions }) {
      processor = new Processor({ processorOptions: structuredClone(processorOptions) });
      setTimeout(() => this.port.onmessage({ data: { failure: null } }));
      posts = 0;
    }
  },
  BaseAudioContext: class {
    audioWorklet = { addModule: (url) => import(url) };
  },
});

const model = await load(readFileSync(process.argv[2]));
const context = Object.assign(new BaseAudioContext(), { sampleRate: model.sampleRate });
await (await import("../../js/audio.js")).createNode(context, model);

const BLOCKS = 5000;
const inputs = [[Float32Array.from({ length: 128 }, (_, i) => Math.sin(i))]];
const outputs = [[new Float32Array(128)]];
const used = () =>
  getHeapSpaceStatistics().find((s) => s.space_name === "new_space").space_used_size;

function garbageOf(call) {
  for (let i = 0; i < BLOCKS; ++i) call();
  gc();
  const before = used();
  for (let i = 0; i < BLOCKS; ++i) call();
  return (used() - before) / BLOCKS;
}

const own = garbageOf(() => processor.process(inputs, outputs));
const control = garbageOf(() => inputs[0][0].subarray(1));
console.log(JSON.stringify({ own, control, posts }));
