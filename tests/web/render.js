// Runs in the page: renders sound through the node, offline, and gathers its events.
import { createNode } from "./raggedrnn/audio.js";
import { load } from "./raggedrnn/index.js";

export async function render({ sound, rate, options = {}, block, midway }) {
  const model = await load(await (await fetch("model.rrnn", { cache: "no-store" })).arrayBuffer());
  const length = sound[0].length;
  const context = new OfflineAudioContext({
    numberOfChannels: options.channels ?? 1,
    length,
    sampleRate: rate,
    ...(block && { renderSizeHint: block }),
  });
  const node = await createNode(context, model, options);
  const events = [];
  for (const type of ["values", "fault"]) {
    node.addEventListener(type, ({ detail }) => {
      const values = Object.entries(detail.values ?? {}).map(([name, row]) => [name, [...row]]);
      events.push({ ...detail, type, values: Object.fromEntries(values) });
    });
  }

  const buffer = context.createBuffer(sound.length, length, rate);
  for (const [i, samples] of sound.entries()) buffer.copyToChannel(Float32Array.from(samples), i);
  const source = new AudioBufferSourceNode(context, { buffer });
  source.connect(node).connect(context.destination);
  source.start();

  if (midway) {
    context.suspend(length / 2 / rate).then(async () => {
      await node[midway.method](midway.argument);
      context.resume();
    });
  }
  const rendered = await context.startRendering();
  if (midway?.method !== "close") await node.reset(); // Its answer follows the last event.
  const y = Array.from({ length: rendered.numberOfChannels }, (_, i) => [
    ...rendered.getChannelData(i),
  ]);
  return { y, events, delay: node.delay, block: context.renderQuantumSize };
}
