"""The demo page, as a user drives it."""

import re

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

import raggedrnn as rr
from framed_models import one_node, small_enhancer
from web_models import guitar_amp

MARKUP = "<img src=x onerror=alert(1)>"
LIT_COLUMNS = """(id) => {
    const pen = document.getElementById(id).getContext("2d");
    const { data, width } = pen.getImageData(0, 0, pen.canvas.width, pen.canvas.height);
    const lit = new Set();
    for (let i = 0; i < data.length; i += 4) if (data[i] !== data[i + 2]) lit.add(i / 4 % width);
    return lit.size > 30;
}"""
# Puts an analyser before the loudspeakers of each context.
EAVESDROP = """
    const connect = AudioNode.prototype.connect;
    AudioNode.prototype.connect = function (to) {
        if (to instanceof AudioDestinationNode) {
            connect.call(this, window.ear = to.ear ??= new AnalyserNode(to.context));
        }
        return connect.call(this, to);
    };
    window.heard = () => {
        const samples = new Float32Array(2048);
        window.ear?.getFloatTimeDomainData(samples);
        return samples;
    };"""


@pytest.fixture
def demo(page):
    page.add_init_script(EAVESDROP)
    page.goto("/raggedrnn/demo/")
    expect.set_options(timeout=30_000)
    return page


def choose(page, field, name, contents):
    page.set_input_files(field, {"name": name, "mimeType": "", "buffer": contents})


def play(page, folder, sound, rate=16000, subtype="FLOAT"):
    soundfile.write(folder / "voice.wav", sound, rate, subtype)
    expect(page.locator("#sound-file")).to_be_enabled()
    page.set_input_files("#sound-file", folder / "voice.wav")
    expect(page.locator("#playing")).to_have_text("Playing voice.wav")


def wait_until(page, function, argument=None):
    """The page's policy forbids the `eval` with which Playwright would poll."""
    for _ in range(600):
        if page.evaluate(function, argument):
            return
        page.wait_for_timeout(50)
    pytest.fail(f"never true: {function} of {argument}")


def test_an_enhancer_plays_a_file_and_its_text_stays_text(demo, tmp_path, voice):
    program = small_enhancer(sample_rate=16000)
    program.metadata[MARKUP] = f"</dd>{MARKUP}"
    choose(demo, "#model-file", f"{MARKUP}.rrnn", program.to_bytes())
    expect(demo.locator("dd").last).to_have_text(f"</dd>{MARKUP}")
    expect(demo.locator("dd").first).to_have_text(f"{MARKUP}.rrnn")
    expect(demo.locator("#facts")).to_contain_text(re.compile(r"1\.5 ms.*\d\.\d\d % of one core"))
    play(demo, tmp_path, np.column_stack([voice, voice]), 44100, "PCM_24")
    for canvas in ("before", "after"):
        wait_until(demo, LIT_COLUMNS, canvas)
    assert demo.locator("img").count() == 0
    expect(demo.locator("#message")).to_be_empty()


def test_the_sound_is_heard_with_and_without_the_model(demo, tmp_path):
    negating = rr.onnx.compile(one_node("Neg", 256), sample_rate=16000)
    choose(demo, "#model-file", "negating.rrnn", negating.to_bytes())
    play(demo, tmp_path, np.full(16000, 0.25))
    for choice, level in {"with": -0.25, "without": 0.25, "nothing": 0}.items():
        demo.check(f"#hear-{choice}")
        wait_until(demo, "(level) => heard().every((x) => Math.abs(x - level) < 1e-3)", level)


def test_a_damaged_file_is_named_and_the_sound_goes_on(demo, tmp_path, voice):
    good = guitar_amp(knobs=1).to_bytes()
    choose(demo, "#model-file", "amp.rrnn", good)
    play(demo, tmp_path, voice)
    spectral = rr.onnx.compile(one_node("Neg", 9, 2)).to_bytes()
    for field, contents, cause in [
        ("#model-file", good[:99] + bytes([good[99] ^ 1]) + good[100:], "checksum is wrong"),
        ("#model-file", good[:-9], "truncated"),
        ("#model-file", b"{}", "not an .rrnn file"),
        ("#model-file", spectral, "--stft"),
        ("#sound-file", b"RIFF", "decode"),
    ]:
        choose(demo, field, MARKUP, contents)
        expect(demo.locator("#message")).to_have_text(
            re.compile(f"^{re.escape(MARKUP)}: .*{cause}")
        )
        expect(demo.locator("dd").first).to_have_text("amp.rrnn")
        expect(demo.locator("#playing")).to_have_text("Playing voice.wav")
    demo.get_by_label("Knob 1").fill("1")
    wait_until(demo, "() => ear.context.state === 'running' && heard().some((x) => x !== 0)")
    assert demo.locator("img").count() == 0


def test_a_detector_listens_to_the_microphone(demo):
    demo.click("#example")
    demo.click("#microphone")
    expect(demo.locator("#after-caption")).to_contain_text("The detector's “output”")
    expect(demo.locator("#hear-nothing")).to_be_checked()
    for canvas in ("before", "after"):
        wait_until(demo, LIT_COLUMNS, canvas)
    demo.click("#stop")
    expect(demo.locator("#playing")).to_be_empty()
    wait_until(demo, "() => ear.context.state === 'suspended'")
