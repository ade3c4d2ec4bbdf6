"""The AudioWorklet node in Chromium, beside the native library."""

import math
import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import Error

import raggedrnn as rr
from framed_models import one_node, small_enhancer
from random_models import amp
from repository import ROOT, examples_of
from web_models import echo, gtcrn, guitar_amp, noisy_recording, of_samples, played


@pytest.fixture
def render(page, site):
    shutil.copy(ROOT / "tests/web/render.js", site)
    assert page.evaluate("crossOriginIsolated") is False

    def render(model, sound, **settings):
        model.save(site / "model.rrnn")
        settings = {"sound": np.atleast_2d(sound).tolist(), "rate": model.sample_rate} | settings
        result = page.evaluate("async (s) => (await import('/render.js')).render(s)", settings)
        return result | {"y": np.array(result["y"], np.float32).squeeze()}

    return render


def assert_late_by(lag, y, wanted, tolerance=1e-5):
    wanted = np.pad(wanted.ravel(), (lag, 0))[: len(y)]
    peak = np.abs(wanted).max()
    assert peak > 0.01
    np.testing.assert_allclose(y, wanted, atol=tolerance * min(peak, 1), rtol=0)


def test_gtcrn_cleans_the_noisy_recording(test_data, render):
    program, noisy = gtcrn(test_data), noisy_recording(test_data)
    result = render(program, noisy)
    assert (result["delay"], result["events"]) == (256 + 128, [])
    assert_late_by(128, result["y"], played(program, noisy), 1e-4)


@pytest.mark.parametrize("name", ["ts9-lstm8/lstm8_ts9_pytorch.json", "nam-lstm3/lstm.nam"])
def test_a_real_amp(test_data, render, name):
    model, sound = rr.load(test_data / "guitar" / name, settle=True), noisy_recording(test_data)
    assert_late_by(0, render(model, sound, rate=48000)["y"], played(model, sound), 1e-4)


@pytest.mark.parametrize("kind", ["after", "lstm"])
def test_each_channel_of_an_amp_has_its_own_state(render, voice, kind):
    model, knobs = guitar_amp(2, kind), [0.25, 0.75]
    result = render(model, [voice, voice[::-1]], options={"channels": 2, "knobs": knobs})
    assert result["delay"] == 0
    for y, sound in zip(result["y"], [voice, voice[::-1]], strict=True):
        assert_late_by(0, y, played(model, sound, knobs))


@pytest.mark.parametrize(("hop", "lag"), [(1, 0), (64, 0), (100, 96), (128, 0), (480, 448)])
def test_blocks_are_gathered_into_hops(render, voice, hop, lag):
    program = echo(hop, delay=7)
    result = render(program, voice)
    assert result["delay"] == lag + 7
    assert_late_by(lag, result["y"], played(program, voice))


def test_a_context_may_have_blocks_of_another_size(render, voice):
    result = render(program := echo(160), voice, block=96)
    lag = 160 - math.gcd(160, result["block"] or 128)
    assert result["delay"] == lag
    assert_late_by(lag, result["y"], played(program, voice))


def test_the_stated_delay_aligns_the_sound(render, voice):
    model = one_node("Identity", 257, 2)
    program = rr.onnx.compile(model, framing=rr.Stft(512, 160, "hann"), sample_rate=16000)
    result = render(program, voice)
    assert_late_by(result["delay"], result["y"], voice)


@pytest.mark.parametrize("hop", [50, 512])
def test_a_detector_posts_its_values_and_passes_the_sound_on(render, voice, hop):
    def outputs(b, x, last):
        return {"peak": b("ReduceMax", x), "sum": b("ReduceSum", b("Abs", last))}

    result = render(program := of_samples(hop, outputs), voice)
    assert result["delay"] == 0
    assert np.array_equal(result["y"], voice)
    events, count = result["events"], len(voice) // hop
    assert [e["time"] * 16000 for e in events] == pytest.approx(hop * np.arange(count))
    wanted = program.stream().process({"x": voice[: count * hop].reshape(count, hop)})
    for name, values in wanted.items():
        np.testing.assert_allclose([e["values"][name] for e in events], values, 1e-5)


def test_values_may_come_beside_the_sound(render, voice):
    program = of_samples(128, lambda b, x, _: {"peak": b("ReduceMax", x), "y": b("Neg", x)})
    result = render(program, voice)
    assert np.array_equal(result["y"], -voice)
    peaks = voice.reshape(-1, 128).max(1).tolist()
    assert [event["values"] for event in result["events"]] == [{"peak": [p]} for p in peaks]


def test_a_nan_costs_its_frames_and_is_reported_once(render, voice):
    program, sound = small_enhancer(sample_rate=16000), voice[:4096].copy()
    sound[1024:1536] = np.nan
    result = render(program, sound)
    assert [(e["type"], e["time"] * 16000) for e in result["events"]] == [("fault", 1024 - 24)]
    assert not result["y"][1024:1536].any()
    assert_late_by(0, result["y"][1536:], played(program, sound[1536:]))


def test_knobs_reset_and_close_act_between_blocks(render, voice):
    model, half = guitar_amp(1), len(voice) // 2

    def second_half(method, argument=None):
        midway = {"method": method, "argument": argument}
        return render(model, voice, options={"knobs": [0]}, midway=midway)["y"][half:]

    turned = np.column_stack([voice, np.arange(len(voice)) >= half])
    assert_late_by(0, second_half("setKnobs", [1]), model(turned)[0][half:])
    assert_late_by(0, second_half("reset"), played(model, voice[half:], [0]))
    assert not second_half("close").any()


@pytest.mark.parametrize(
    ("make", "settings", "message"),
    [
        (lambda: echo(4), {"rate": 48000}, "rate is 48000 Hz, and the model is for 16000 Hz"),
        (lambda: guitar_amp(1), {}, "knobs: expected a value for each of the model's 1 input"),
        (lambda: guitar_amp(1), {"options": {"knobs": [1e39]}}, "knobs: expected finite"),
        (lambda: echo(4), {"options": {"knobs": [1]}}, "knobs: they are for an amp"),
        (lambda: echo(4), {"options": {"channel": 2}}, "got one named 'channel'"),
        (lambda: amp(outputs=2), {"rate": 48000}, "expected an amp, with one output"),
        (lambda: rr.onnx.compile(one_node("Neg", 9, 2)), {"rate": 48000}, "with --stft"),
    ],
)
def test_what_cannot_be_played_is_refused_by_name(render, make, settings, message):
    with pytest.raises(Error, match=re.escape(message)):
        render(make(), np.zeros(128), **settings)


def test_a_model_without_a_rate_gets_a_warning(render, page):
    with page.expect_console_message(lambda message: "states no sample rate" in message.text):
        render(guitar_amp(rate=None), np.zeros(128), rate=44100)


def test_a_model_of_magnitudes_gets_a_warning(render, page):
    with page.expect_console_message(lambda message: "as many as a spectrum" in message.text):
        render(echo(257), np.zeros(128))


def test_a_node_past_the_browsers_limit_is_refused_and_not_silent(page, site):
    echo(128).save(site / "model.rrnn")
    outcome = page.evaluate("""async () => {
        const { load } = await import("/raggedrnn/index.js");
        const { createNode } = await import("/raggedrnn/audio.js");
        const model = await load(await (await fetch("model.rrnn")).arrayBuffer());
        const context = new OfflineAudioContext(1, 128, 16000);
        const source = new ConstantSourceNode(context);
        source.start();
        let [count, refusal] = [0, ""];
        try {
            for (; count < 200; ++count) {
                source.connect(await createNode(context, model)).connect(context.destination);
            }
        } catch (error) {
            refusal = error.message;
        }
        return { count, refusal, sum: (await context.startRendering()).getChannelData(0)[0] };
    }""")
    assert outcome["sum"] == outcome["count"] > 32
    assert outcome["count"] == 200 or "cannot start the model" in outcome["refusal"]


def test_models_may_take_turns_without_end(page, site, voice):
    guitar_amp(hidden=256, rate=16000).save(site / "0.rrnn")
    (last := echo(128)).save(site / "1.rrnn")
    script = """async (sound) => {
        const { load } = await import("/raggedrnn/index.js");
        const { createNode } = await import("/raggedrnn/audio.js");
        const files = [0, 1].map(async (i) => (await fetch(`${i}.rrnn`)).arrayBuffer());
        const context = new OfflineAudioContext(1, sound.length, 16000);
        let node;
        for (let i = 0; i < 300; ++i) {
            node?.close();
            node = await createNode(context, await load(await files[i % 2]));
        }
        const buffer = context.createBuffer(1, sound.length, 16000);
        buffer.getChannelData(0).set(sound);
        const source = new AudioBufferSourceNode(context, { buffer });
        source.connect(node).connect(context.destination);
        source.start();
        return [...(await context.startRendering()).getChannelData(0)];
    }"""
    assert_late_by(0, np.array(page.evaluate(script, voice.tolist())), played(last, voice))


def test_a_page_in_place_of_the_module_is_named(render, page):
    page.route("**/*.wasm", lambda route: route.fulfill(body="<!doctype html>"), times=1)
    with pytest.raises(Error, match=r"raggedrnn\.wasm cannot be loaded"):
        render(echo(4), np.ones(128))
    assert render(echo(4), np.ones(128))["y"][0] == 1


def test_the_manuals_page_hears_the_microphone(page, site):
    (html,) = examples_of(ROOT / "docs/web.md", "html")
    (site / "index.html").write_text(html)
    (site / "raggedrnn").unlink()
    (site / "node_modules").mkdir()
    (site / "node_modules/raggedrnn").symlink_to(ROOT / "js")
    small_enhancer(sample_rate=16000).save(site / "gtcrn.rrnn")
    shutil.copy(ROOT / "js/demo/silero_vad.rrnn", site / "vad.rrnn")
    page.goto("/index.html")
    page.click("button")
    page.wait_for_function("document.querySelector('meter').value > 0")
