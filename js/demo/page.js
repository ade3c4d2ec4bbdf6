// The demo page. Whatever comes from a file is only ever set as text.
import { createNode } from "../audio.js";
import { load } from "../index.js";
import { SECONDS_SHOWN, showCurve, showSpectrogram } from "./scopes.js";

/** @import { Model } from "../types/index.js" */
/** @import { ModelNode } from "../types/audio.js" */

/**
 * @typedef {object} Source
 * @property {string} description
 * @property {(context: AudioContext) => Promise<AudioNode>} open
 */

const USUAL_RATE = 48000;

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @param {string} id */
const canvasOf = (id) => /** @type {HTMLCanvasElement} */ (document.getElementById(id));

/** @type {Model} */
let model;
/** @type {{ source: Source, context: AudioContext, node: ModelNode, wet: GainNode, dry: GainNode } | undefined} */
let playing;
let lastAction = Promise.resolve();

/**
 * Takes the user's actions one at a time, and shows the cause of a failure.
 * @param {string} subject
 * @param {() => Promise<void>} action
 */
function attempt(subject, action) {
  lastAction = lastAction.then(async () => {
    byId("message").textContent = "";
    await action().catch((error) => {
      byId("message").textContent = `${subject}: ${error.message}`;
    });
  });
}

// The model.

/**
 * A file that fails, or cannot be played, leaves the last model as it is.
 * @param {string} name
 * @param {ArrayBuffer} bytes
 */
async function choose(name, bytes) {
  const chosen = await load(bytes);
  const rate = chosen.sampleRate ?? USUAL_RATE;
  const knobs = Array(chosen.kind === "layers" ? chosen.inputSize - 1 : 0).fill(0.5);
  const offline = new OfflineAudioContext(1, 1, rate);
  const trial = await createNode(offline, chosen, { knobs });
  await offline.startRendering();

  model = chosen;
  const facts = [
    ["File", name],
    ["Sample rate", chosen.sampleRate ? `${rate} Hz` : `not stated, so ${rate} Hz is used`],
    ["Precision", chosen.precision],
    ["Delay", `${((1000 * trial.delay) / rate).toFixed(1)} ms`],
    ["Share of real time", `${(100 * shareOfRealTime(rate)).toFixed(2)} % of one core`],
    ...Object.entries(chosen.metadata),
  ];
  byId("facts").replaceChildren(
    ...facts.flatMap(([key, value]) => [element("dt", key), element("dd", value)]),
  );
  byId("knobs").replaceChildren(...knobs.map(slider));
  byId("sources").disabled = false;
  if (playing) await play(playing.source);
}

/**
 * @param {string} tag
 * @param {string} textContent
 */
const element = (tag, textContent) => Object.assign(document.createElement(tag), { textContent });

/**
 * @param {number} value
 * @param {number} index
 */
function slider(value, index) {
  const input = document.createElement("input");
  Object.assign(input, { type: "range", min: 0, max: 1, step: 0.01, value });
  input.oninput = () => playing?.node.setKnobs(knobValues());
  const label = element("label", `Knob ${index + 1} `);
  label.append(input);
  return label;
}

const knobValues = () => [...byId("knobs").querySelectorAll("input")].map((e) => e.valueAsNumber);

/**
 * The audio thread has no fine clock, so the page times the same code on noise.
 * @param {number} rate
 */
function shareOfRealTime(rate) {
  const hop = model.kind === "program" ? model.inputSize : 1;
  const steps = Math.ceil(rate / 10 / hop);
  const noise = Float32Array.from({ length: steps * model.inputSize }, () => Math.random() / 10);
  const stream = model.stream();
  const measure = () => {
    let [samples, milliseconds] = [0, 0];
    for (const start = performance.now(); milliseconds < 50; samples += steps * hop) {
      stream.process(noise);
      milliseconds = performance.now() - start;
    }
    return milliseconds / 1000 / (samples / rate);
  };
  const share = Math.min(measure(), measure(), measure()); // At first it is not yet optimised.
  stream.close();
  return share;
}

// The sound.

/** @param {Source} source */
async function play(source) {
  const context = new AudioContext({ sampleRate: model.sampleRate ?? USUAL_RATE });
  try {
    const node = await createNode(context, model, { knobs: knobValues() });
    const input = await source.open(context);
    await stop();
    // The sound without the model is as late as that with it, so that the two can be compared.
    const delayTime = node.delay / context.sampleRate;
    const late = input.connect(new DelayNode(context, { delayTime, maxDelayTime: delayTime + 1 }));
    const [wet, dry] = [new GainNode(context, { gain: 0 }), new GainNode(context, { gain: 0 })];
    input.connect(node).connect(wet).connect(context.destination);
    late.connect(dry).connect(context.destination);
    node.addEventListener("fault", ({ detail }) => {
      const when = `${detail.time.toFixed(1)} s`;
      byId("message").textContent = `The model's output was not finite at ${when}, so it was reset`;
    });
    playing = { source, context, node, wet, dry };
    show(late, node);
    applyHearing();
    byId("playing").textContent = source.description;
    byId("stop").disabled = false;
  } catch (error) {
    await context.close();
    throw error;
  }
}

/**
 * @param {AudioNode} input
 * @param {ModelNode} node
 */
function show(input, node) {
  const span = `the last ${SECONDS_SHOWN} s`;
  const axes = `0 to ${node.context.sampleRate / 2000} kHz, ${span}`;
  byId("before-caption").textContent = `Input: ${axes}`;
  showSpectrogram(canvasOf("before"), input);
  const [{ name }] = model.outputs;
  if (model.kind === "layers" || model.outputs.some(({ size }) => size === model.inputSize)) {
    byId("after-caption").textContent = `Output: ${axes}`;
    showSpectrogram(canvasOf("after"), node);
  } else {
    byId("after-caption").textContent = `The detector's “${name}”: 0 to 1, ${span}`;
    showCurve(canvasOf("after"), node, name);
  }
}

function applyHearing() {
  if (!playing) return;
  const { context, wet, dry } = playing;
  wet.gain.setTargetAtTime(Number(byId("hear-with").checked), context.currentTime, 0.01);
  dry.gain.setTargetAtTime(Number(byId("hear-without").checked), context.currentTime, 0.01);
}

async function stop() {
  const context = playing?.context;
  playing = undefined;
  await context?.close();
  byId("playing").textContent = "";
  byId("stop").disabled = true;
}

/**
 * @param {File} file
 * @returns {Source}
 */
const fileSource = (file) => ({
  description: `Playing ${file.name}`,
  async open(context) {
    // This also resamples it to the model's rate.
    const buffer = await context.decodeAudioData(await file.arrayBuffer());
    const source = new AudioBufferSourceNode(context, { buffer, loop: true });
    source.start();
    return source;
  },
});

/** @type {Source} */
const microphone = {
  description: "The microphone is on. Use headphones before you unmute.",
  async open(context) {
    const audio = { autoGainControl: false, echoCancellation: false, noiseSuppression: false };
    const stream = await navigator.mediaDevices.getUserMedia({ audio });
    context.addEventListener("statechange", () => {
      if (context.state === "closed") for (const track of stream.getTracks()) track.stop();
    });
    return context.createMediaStreamSource(stream);
  },
};

// The controls.

/**
 * @param {string} id
 * @param {(file: File) => Promise<void>} use
 */
function onFile(id, use) {
  byId(id).onclick = () => {
    byId(id).value = ""; // So that the same file can be chosen again.
  };
  byId(id).onchange = () => {
    const file = byId(id).files?.[0];
    if (file) attempt(file.name, () => use(file));
  };
}

onFile("model-file", async (file) => choose(file.name, await file.arrayBuffer()));
onFile("sound-file", (file) => play(fileSource(file)));
byId("example").onclick = () =>
  attempt("silero_vad.rrnn", async () => {
    const response = await fetch("silero_vad.rrnn");
    if (!response.ok) throw new Error("it is not there; `make demo-web` converts it");
    await choose("silero_vad.rrnn", await response.arrayBuffer());
  });
byId("microphone").onclick = () => {
  byId("hear-nothing").checked = true; // Loudspeakers would howl.
  applyHearing();
  attempt("The microphone", () => play(microphone));
};
byId("stop").onclick = () => attempt("Stopping", stop);
byId("hearing").onchange = applyHearing;
