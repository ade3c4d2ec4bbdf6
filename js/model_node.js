// The AudioWorkletNode, and its talk with processor.js. It is no subclass, so that a server which
// renders the page can import this.
import { knobsFrom } from "./checks.js";

/** @import { ModelNode } from "./types/audio.js" */
/** @import { Part } from "./types/index.js" */

/**
 * The browser keeps even a closed node alive, so this must not refer to the model and its memory.
 * @typedef {object} Wiring
 * @property {number} hop
 * @property {number} delay
 * @property {number} modelDelay
 * @property {number} outputSize
 * @property {Part[]} reported The outputs that are no sound.
 * @property {number} knobCount
 */

/**
 * Resolves once the audio thread has its processor. Without one, a node would just be silent.
 * @param {BaseAudioContext} context
 * @param {ProcessorOptions} setup It is copied before this returns.
 * @param {Wiring} wiring
 * @returns {Promise<ModelNode>}
 */
export async function startNode(context, setup, wiring) {
  const { blockSamples, players } = setup;
  const node = new AudioWorkletNode(context, "raggedrnn", {
    channelCount: players.length,
    channelCountMode: "explicit",
    outputChannelCount: [players.length],
    processorOptions: setup,
  });

  /** @type {((answer: Answer) => void)[]} The processor answers its start and each command. */
  const waiting = [];
  /** @type {() => Promise<Answer>} */
  const nextAnswer = () => new Promise((resolve) => waiting.push(resolve));
  node.port.onmessage = ({ data }) => {
    if ("failure" in data) waiting.shift()?.(data);
    else announce(node, wiring, data, data.blockStart + blockSamples);
  };
  node.onprocessorerror = ({ message }) => waiting.shift()?.({ failure: message });
  const { failure } = await nextAnswer();
  if (failure !== null) {
    node.port.close();
    throw new Error(
      `the audio thread cannot start the model; the page may have too many: ${failure}`,
    );
  }

  let isOpen = true;
  /** @param {Command} command */
  function send(command) {
    if (!isOpen) throw new Error("the node is closed");
    node.port.postMessage(command);
    return nextAnswer().then(() => {});
  }

  return Object.assign(node, {
    delay: wiring.delay,
    /** @param {readonly number[]} values */
    setKnobs(values) {
      const knobs = knobsFrom(values);
      if (knobs.length !== wiring.knobCount) {
        throw new RangeError(`knobs: expected ${wiring.knobCount} value(s), got ${knobs.length}`);
      }
      return send({ knobs });
    },
    reset: () => send("reset"),
    close() {
      if (isOpen) send("close").then(() => node.port.close());
      isOpen = false;
      node.disconnect();
    },
  });
}

/**
 * @param {AudioWorkletNode} node
 * @param {Wiring} wiring
 * @param {BlockReport} report
 * @param {number} blockEnd In the context's samples.
 */
function announce(node, { hop, modelDelay, outputSize, reported }, report, blockEnd) {
  const { channel, frames } = report;
  const first = blockEnd - report.waiting - frames * hop - modelDelay;
  const timeOf = (frame = 0) => (first + frame * hop) / node.context.sampleRate;
  if (report.beganToFail) {
    node.dispatchEvent(new CustomEvent("fault", { detail: { channel, time: timeOf() } }));
  }
  for (let frame = 0; frame < frames && reported.length > 0; ++frame) {
    const row = report.outputs.subarray(frame * outputSize);
    const values = Object.fromEntries(
      reported.map(({ name, offset, size }) => [name, row.slice(offset, offset + size)]),
    );
    const detail = { channel, time: timeOf(frame), values };
    node.dispatchEvent(new CustomEvent("values", { detail }));
  }
}
