// The package's interface, on the stored fixtures. test_node.py compares its numbers with native ones.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { runInNewContext } from "node:vm";
import { load } from "../../js/index.node.js";

const fixture = (name) => readFileSync(new URL(`../python/fixtures/${name}.rrnn`, import.meta.url));
const wave = (length) => Float32Array.from({ length }, (_, i) => Math.sin(i * i));
const PROGRAM = fixture("program-v2");
const STREAMING = ["program-v2", "model-v2"];

for (const name of STREAMING) {
  const model = await load(fixture(name));
  const { inputSize, outputSize, stateSize } = model;
  const x = wave(6 * inputSize);
  const whole = model.run(x);

  test(`${name}: a stream gives the bits of a whole run, however it is cut`, () => {
    const stream = model.stream();
    const first = stream.process(x.subarray(0, inputSize));
    assert.equal(stream.process(new Float32Array()).length, 0);
    const out = new Float32Array(5 * outputSize);
    assert.equal(stream.process(x.subarray(inputSize), { out }), out);
    assert.deepEqual(Float32Array.of(...first, ...out), whole.y);
    assert.deepEqual(stream.getState(), whole.state);
    assert.ok(whole.y.some((value) => value !== 0));
    stream.reset();
    assert.deepEqual(stream.process(x), whole.y);
  });

  test(`${name}: slots advance, move and reset on their own`, () => {
    const stream = model.stream(3);
    const initial = stream.getState(1);
    const y = stream.process(Float32Array.of(...x, ...x.toReversed()), { slots: [2, 0] });
    assert.deepEqual(y.slice(0, whole.y.length), whole.y);
    assert.deepEqual(stream.getState(1), initial);
    stream.setState(stream.getState(2), 1);
    stream.reset(2);
    assert.deepEqual([stream.getState(1), stream.getState(2)], [whole.state, initial]);
    assert.notDeepEqual(stream.getState(0), initial);
  });

  test(`${name}: a run takes ragged sequences and their states`, () => {
    const ragged = model.run(Float32Array.of(...x, ...x.subarray(0, 2 * inputSize)), {
      lengths: [6, 0, 2],
    });
    assert.deepEqual(ragged.y, Float32Array.of(...whole.y, ...whole.y.subarray(0, 2 * outputSize)));
    const rest = model.run(x.subarray(2 * inputSize), { state: ragged.state.slice(2 * stateSize) });
    assert.deepEqual(rest, { y: whole.y.slice(2 * outputSize), state: whole.state });
  });

  test(`${name}: bad arguments are named, and change nothing`, () => {
    const stream = model.stream(2);
    const both = Float32Array.of(...x, ...x);
    const out = new Float32Array(1);
    for (const [call, message] of [
      [() => stream.process([...both]), /x: expected a Float32Array, got Array/],
      [() => stream.process(new Float64Array(both)), /got Float64Array/],
      [() => stream.process(both.subarray(1)), /x: expected whole steps .* each of 2 slots/],
      [() => stream.process(both, out), /options: expected { out, slots }, got Float32Array/],
      [() => stream.process(both, { slot: 1 }), /got one named 'slot'/],
      [() => stream.process(both, { out }), /out: expected \d+ values, got 1/],
      [() => stream.process(both, { slots: [] }), /each of 0 slots/],
      [() => stream.process(both, { slots: 1 }), /slots: expected an array/],
      [() => stream.process(both, { slots: [1, 1] }), /slots: .*1/],
      [() => stream.process(both, { slots: [0, 2] }), /slots: .*2/],
      [() => stream.process(both, { slots: [0, 2 ** 32 + 1] }), /slots: expected a whole number/],
      [() => stream.setState(out), /state: expected \d+ values, got 1/],
      [() => stream.setState(whole.state, 0.5), /slot: expected a whole number .*got 0.5/],
      [() => stream.getState("1"), /got '1'/],
      [() => stream.reset(Number.NaN), /got NaN/],
      [() => stream.reset(2), /slot: .*2/],
      [() => model.stream(0), /batch: expected 1 to/],
      [() => model.run(x, { lengths: [5] }), /lengths: they add up to 5 steps/],
      [() => model.run(x, { lengths: [7, -1] }), /lengths: .*got -1/],
      [() => model.run(x, { state: out }), /state: expected/],
    ]) {
      assert.throws(
        call,
        (error) => error instanceof Error && message.test(error.message),
        `${call}`,
      );
    }
    assert.equal(out[0], 0);
    assert.deepEqual(stream.process(both), Float32Array.of(...whole.y, ...whole.y));
  });
}

test("any view of the bytes loads, in any precision", async () => {
  const padded = Uint8Array.of(7, ...PROGRAM, 7);
  const loading = load(new DataView(padded.buffer, 1, PROGRAM.length), { precision: "int16" });
  padded.fill(0);
  assert.equal((await loading).precision, "int16");
  for (const precision of ["f32", "bf16", "int8"]) {
    assert.equal((await load(Uint8Array.from(PROGRAM).buffer, { precision })).precision, precision);
  }
  assert.equal((await load(fixture("model-v3"))).precision, "int16");
});

test("a bad file is refused with its cause, and others go on working", async () => {
  const model = await load(PROGRAM);
  const wanted = model.run(wave(model.inputSize));
  for (const [bytes, options, message] of [
    [PROGRAM.subarray(0, -1), {}, /truncated/],
    [PROGRAM.map((byte, i) => (i === 99 ? ~byte : byte)), {}, /checksum is wrong/],
    [PROGRAM.map((byte, i) => (i === 8 ? 99 : byte)), {}, /version 99/],
    [Buffer.from("<!doctype html>"), {}, /not an \.rrnn file/],
    [new Uint8Array(), {}, /the file is truncated|not an \.rrnn file/],
    ["model.rrnn", {}, /bytes: expected the contents .* got 'model\.rrnn'/],
    [new Response(PROGRAM), {}, /got Response/],
    [PROGRAM, { precision: "fp16" }, /precision: expected .*'fp16'/],
    [PROGRAM, "int8", /options: expected { precision }, got 'int8'/],
  ]) {
    await assert.rejects(load(bytes, options), { message });
  }
  assert.deepEqual(model.run(wave(model.inputSize)), wanted);
  assert.deepEqual((await load(PROGRAM)).run(wave(model.inputSize)), wanted);
});

test("thousands of errors use up neither the stack nor the memory", async () => {
  const model = await load(PROGRAM);
  const stream = model.stream();
  for (let i = 0; i < 20000; ++i) assert.throws(() => stream.reset(1), /slot/);
  assert.deepEqual(stream.process(wave(model.inputSize)), model.run(wave(model.inputSize)).y);
});

test("streams outlast the growth of the memory, and take arrays from another realm", async () => {
  const model = await load(PROGRAM);
  const [stream, x] = [model.stream(), wave(2 * model.inputSize)];
  stream.process(x.subarray(0, model.inputSize));
  model.stream(50000);
  const foreign = runInNewContext("Float32Array").from(x.subarray(model.inputSize));
  assert.deepEqual(stream.process(foreign), model.run(x).y.slice(model.outputSize));
});

test("the node's module can be imported where there is no Web Audio", async () => {
  assert.equal(typeof (await import("../../js/audio.js")).createNode, "function");
});

test("a closed stream says so", async () => {
  const stream = (await load(PROGRAM)).stream();
  stream.close();
  stream.close();
  assert.throws(() => stream.getState(), /closed/);
});
