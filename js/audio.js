// The page's side of the AudioWorklet node, as types/audio.d.ts describes it.
//
// The model is loaded, checked and planned on the page. The audio thread gets a copy of the memory
// that results, so it never stalls on planning, and every error reaches the caller.
import { checkOptions, describe, list, whole } from "./checks.js";
import { Model } from "./model.js";

/** @import * as Api from "./types/audio.js" */

const MOST_CHANNELS = 32; // What every browser supports.

/** @type {typeof Api.createNode} */
export async function createNode(context, model, options = {}) {
  checkOptions(options, ["channels", "knobs"]);
  const { instance, handle } = Model.insidesOf(model);
  const channels = whole("channels", options.channels ?? 1);
  if (channels < 1 || channels > MOST_CHANNELS) {
    throw new RangeError(`channels: expected 1 to ${MOST_CHANNELS}, got ${channels}`);
  }
  const knobs = knobsFrom(options.knobs ?? []);
  checkContext(context, model.sampleRate);
  await context.audioWorklet.addModule(new URL("./processor.js", import.meta.url));

  const { native } = instance;
  const blockSamples = context.renderQuantumSize ?? 128;
  /** @type {number[]} */
  const players = [];
  try {
    while (players.length < channels) {
      const player = instance.create((to) =>
        native.player_create(handle, blockSamples, knobs.length, to),
      );
      players.push(player);
      instance.write(native.player_knobs(player), knobs);
    }
    const [hop, sound] = [native.player_hop(players[0]), native.player_sound(players[0])];
    const reported = model.outputs.filter((part) => part.offset !== sound && part.size > 0);
    const delay = sound < 0 ? 0 : model.delay + native.player_lag(players[0]);
    const reportedSize = reported.length ? Math.ceil(blockSamples / hop) * model.outputSize : 0;
    const { module } = instance;
    const setup = { module, memory: native.memory.buffer, players, blockSamples, reportedSize };
    return new ModelNode(context, setup, { model, hop, delay, reported, knobs: knobs.length });
  } finally {
    for (const player of players) native.player_free(player);
  }
}

/**
 * @param {BaseAudioContext} context
 * @param {number | undefined} rate
 */
function checkContext(context, rate) {
  if (!(context instanceof BaseAudioContext)) {
    throw new TypeError(`context: expected an AudioContext, got ${describe(context)}`);
  }
  if (!context.audioWorklet) {
    throw new Error("context: it has no AudioWorklet; serve the page from HTTPS or localhost");
  }
  if (rate === undefined) {
    console.warn(
      `raggedrnn: the model states no sample rate, and is played at ${context.sampleRate} Hz. ` +
        "Convert it with --sample-rate, so that this is checked",
    );
  } else if (rate !== context.sampleRate) {
    throw new RangeError(
      `context: its sample rate is ${context.sampleRate} Hz, and the model is for ${rate} Hz; ` +
        `make it with new AudioContext({ sampleRate: ${rate} })`,
    );
  }
}

/** @param {readonly number[]} values */
function knobsFrom(values) {
  const knobs = list("knobs", values);
  if (!knobs.every((knob) => typeof knob === "number" && Number.isFinite(Math.fround(knob)))) {
    throw new RangeError(`knobs: expected finite numbers, got [${knobs.map(describe).join(", ")}]`);
  }
  return Float32Array.from(knobs);
}

/**
 * @typedef {object} Wiring
 * @property {import("./types/index.js").Model} model
 * @property {number} hop
 * @property {number} delay
 * @property {import("./types/index.js").Part[]} reported The outputs that are no sound.
 * @property {number} knobs
 */

/** @implements {Api.ModelNode} */
class ModelNode extends AudioWorkletNode {
  #wiring;

  /**
   * @param {BaseAudioContext} context
   * @param {ProcessorOptions} setup It is copied.
   * @param {Wiring} wiring
   */
  constructor(context, setup, wiring) {
    super(context, "raggedrnn", {
      channelCount: setup.players.length,
      channelCountMode: "explicit",
      outputChannelCount: [setup.players.length],
      processorOptions: setup,
    });
    const { blockSamples } = setup;
    this.#wiring = wiring;
    this.port.onmessage = ({ data }) => this.#announce(data, data.blockStart + blockSamples);
  }

  get delay() {
    return this.#wiring.delay;
  }

  /** @param {readonly number[]} values */
  setKnobs(values) {
    const knobs = knobsFrom(values);
    if (knobs.length !== this.#wiring.knobs) {
      throw new RangeError(`knobs: expected ${this.#wiring.knobs} value(s), got ${knobs.length}`);
    }
    this.port.postMessage({ knobs });
  }

  reset() {
    this.port.postMessage("reset");
  }

  close() {
    this.port.postMessage("close");
    this.disconnect();
  }

  /**
   * @param {BlockReport} report
   * @param {number} blockEnd In the context's samples.
   */
  #announce({ channel, frames, waiting, beganToFail, outputs }, blockEnd) {
    const { model, hop, reported } = this.#wiring;
    const first = blockEnd - waiting - frames * hop - model.delay;
    const timeOf = (frame = 0) => (first + frame * hop) / this.context.sampleRate;
    if (beganToFail) {
      this.dispatchEvent(new CustomEvent("fault", { detail: { channel, time: timeOf() } }));
    }
    for (let frame = 0; frame < frames && reported.length > 0; ++frame) {
      const row = outputs.subarray(frame * model.outputSize);
      const values = Object.fromEntries(
        reported.map(({ name, offset, size }) => [name, row.slice(offset, offset + size)]),
      );
      const detail = { channel, time: timeOf(frame), values };
      this.dispatchEvent(new CustomEvent("values", { detail }));
    }
  }
}
