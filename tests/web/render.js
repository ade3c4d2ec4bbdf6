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

  // The processor sends no answers. A module's round trip shows that its thread has had a turn.
  const nothing = URL.createObjectURL(new Blob([], { type: "text/javascript" }));
  const settle = async () => {
    for (let seen = -1; seen !== events.length; ) {
      seen = events.length;
      await context.audioWorklet.addModule(nothing);
      await new Promise((resolve) => setTimeout(resolve, 100));
      await context.audioWorklet.addModule(nothing);
    }
  };
  if (midway) {
    context.suspend(length / 2 / rate).then(async () => {
      node[midway.method](midway.argument);
      await settle();
      context.resume();
    });
  }
  const rendered = await context.startRendering();
  await settle();
  const y = Array.from({ length: rendered.numberOfChannels }, (_, i) => [
    ...rendered.getChannelData(i),
  ]);
  return { y, events, delay: node.delay, block: context.renderQuantumSize };
}
