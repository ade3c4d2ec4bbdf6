// The audio graph of the demo page: a source, heard through the model or beside it.
import { createNode } from "../audio.js";

/** @import { Model } from "../types/index.js" */

/**
 * @typedef {object} Source
 * @property {string} description
 * @property {(context: AudioContext) => Promise<{ output: AudioNode, stop(): void }>} open
 */

const USUAL_RATE = 48000;

/** @type {Map<number, AudioContext>} Chromium is slow to free the models of contexts that have ended. */
const contextsByRate = new Map();

export class Stage {
  /** @type {Source | undefined} */
  source;
  closing = new AbortController();
  #stopSource = () => {};

  /**
   * @param {Model} model
   * @param {number[]} knobs
   */
  static async create(model, knobs) {
    const sampleRate = model.sampleRate ?? USUAL_RATE;
    const context = contextsByRate.get(sampleRate) ?? new AudioContext({ sampleRate });
    if (!contextsByRate.has(sampleRate)) await context.suspend();
    contextsByRate.set(sampleRate, context);
    return new Stage(model, context, await createNode(context, model, { knobs }));
  }

  /**
   * @param {Model} model
   * @param {AudioContext} context
   * @param {import("../types/audio.js").ModelNode} node
   */
  constructor(model, context, node) {
    this.model = model;
    this.context = context;
    this.node = node;
    // The sound without the model is as late as that with it, so that the two can be compared.
    const delayTime = node.delay / context.sampleRate;
    this.late = new DelayNode(context, { delayTime, maxDelayTime: delayTime + 1 });
    this.gains = [node, this.late].map((from) => {
      const gain = new GainNode(context, { gain: 0 });
      from.connect(gain).connect(context.destination);
      return gain;
    });
  }

  /** @param {Source} [source] If it fails to open, the last one goes on. None stops the sound. */
  async play(source) {
    const opened = await source?.open(this.context);
    this.#stopSource();
    this.#stopSource = () => opened?.stop();
    this.source = source;
    opened?.output.connect(this.node);
    opened?.output.connect(this.late);
    await (source ? this.context.resume() : this.context.suspend());
  }

  /** @param {boolean[]} isHeard With the model, and without. */
  hear(...isHeard) {
    for (const [i, { gain }] of this.gains.entries()) {
      gain.setTargetAtTime(Number(isHeard[i]), this.context.currentTime, 0.01);
    }
  }

  async close() {
    await this.play();
    this.closing.abort();
    this.node.close();
    for (const each of [this.late, ...this.gains]) each.disconnect();
  }
}

/**
 * @param {File} file
 * @returns {Source}
 */
export const fileSource = (file) => ({
  description: `Playing ${file.name}`,
  async open(context) {
    // This also resamples it to the model's rate.
    const buffer = await context.decodeAudioData(await file.arrayBuffer()).catch(() => {
      throw new Error("the browser cannot decode it; save it as a WAV file of 16 to 32 bits");
    });
    const output = new AudioBufferSourceNode(context, { buffer, loop: true });
    output.start();
    return { output, stop: () => output.stop() };
  },
});

/** @type {Source} */
export const microphone = {
  description: "The microphone is on. Use headphones before you unmute.",
  async open(context) {
    const audio = { autoGainControl: false, echoCancellation: false, noiseSuppression: false };
    const stream = await navigator.mediaDevices.getUserMedia({ audio });
    const output = context.createMediaStreamSource(stream);
    const stop = () => {
      output.disconnect();
      for (const track of stream.getTracks()) track.stop();
    };
    return { output, stop };
  },
};
