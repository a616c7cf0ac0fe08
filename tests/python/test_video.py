import pytest
import torch

from b200attn import SdpaRouter, UnsupportedError, _routing, video

av = pytest.importorskip("av")
tiny_ltx2 = pytest.importorskip("tiny_ltx2")

STEPS = 2
PASSES_PER_STEP = 3  # the guided pair, and one each for spatio-temporal and modality guidance
# A layer has six: each stream attends to itself, to the prompt and to the other. Modality guidance skips the last two.
TRANSFORMER_CALLS = STEPS * (6 * PASSES_PER_STEP - 2) * tiny_ltx2.VIDEO_LAYERS


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tiny-ltx2")
    tiny_ltx2.save(folder)
    return folder


def arguments(model, device):
    size = (
        ["--width=96", "--height=64", "--frames=9"]
        if device == "cpu"
        else ["--width=384", "--height=256", "--frames=33"]
    )
    return ["a red kite", f"--model={model}", f"--device={device}", f"--steps={STEPS}", "--prompt-tokens=16", *size]


def test_the_command_writes_an_mp4_and_counts_the_calls(model, any_device, tmp_path, capsys):
    command = [*arguments(model, any_device), "--every-call", f"--output={tmp_path / 'kite.mp4'}"]
    assert video.main(command) == 0
    options = video.parse(command)
    with av.open(options.output) as container:
        assert len(container.streams.audio) == 1
        frames = list(container.decode(video=0))
    assert (len(frames), frames[0].width, frames[0].height) == (options.frames, options.width, options.height)
    printed = capsys.readouterr().out
    assert f"attention calls: {TRANSFORMER_CALLS} on b200attn" in printed
    assert "head size 16" in printed  # the small model's text encoder and connectors


def test_the_frames_match_those_made_with_sdpa(model, device, monkeypatch):
    options = video.parse(arguments(model, device))
    pipeline = video.load_pipeline(options)
    wanted = torch.from_numpy(video.generate(pipeline, options)[0])

    def error():
        with SdpaRouter(every_call=True) as router:
            frames = torch.from_numpy(video.generate(pipeline, options)[0])
        assert router.taken == TRANSFORMER_CALLS
        return float((frames - wanted).norm() / (wanted - wanted.mean()).norm())

    ours = error()

    # The control: the same calls with the wrong scale must be far off, or this comparison proves nothing.
    def wrong_scale(query, key, value, attn_mask=None, **_):
        if query.size(-1) not in (64, 128):
            raise UnsupportedError("not ours")
        return torch.nn.functional.scaled_dot_product_attention(query / 2, key, value, attn_mask)

    monkeypatch.setattr(_routing, "attention", wrong_scale)
    control = error()
    print(f"relative error {ours:.4f}, control {control:.4f}")
    assert ours < 0.05
    assert control > 0.15


@pytest.mark.parametrize(
    ("argument", "message"),
    [
        ("--width=100", "multiple of 32"),
        ("--frames=16", "multiple of 8, plus 1"),
        ("--output=no/such/folder/a.mp4", "does not exist"),
        ("--output=a.gif", "must end in .mp4"),
    ],
)
def test_bad_arguments_are_refused_before_the_model_loads(argument, message, capsys):
    with pytest.raises(SystemExit, match="2"):
        video.main(["a red kite", "--device=cpu", argument])
    assert message in capsys.readouterr().err


def test_a_folder_with_no_model_is_named(tmp_path, capsys):
    assert video.main(arguments(tmp_path, "cpu")) == 2
    assert f"cannot load the model {tmp_path}" in capsys.readouterr().err
