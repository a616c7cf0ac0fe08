"""Turns a prompt into an MP4 with LTX-2, with b200attn as its attention."""

import argparse
import contextlib
import importlib.util
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from b200attn import SdpaRouter
from b200attn._arguments import output_file, positive_int, stage_number

DEFAULT_MODEL = "diffusers/LTX-2.3-Diffusers"
REQUIRED_PACKAGES = ("diffusers", "transformers", "accelerate", "av")


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="b200attn-video", description=__doc__)
    add = parser.add_argument
    add("prompt")
    add("-o", "--output", type=output_file, default="video.mp4", help="default: %(default)s")
    add("--model", default=DEFAULT_MODEL, help="a diffusers model, by name or folder (default: %(default)s)")
    add("--negative-prompt", help="default: the one that diffusers recommends")
    add("--width", type=positive_int, default=768, help="a multiple of 32 (default: %(default)s)")
    add("--height", type=positive_int, default=512, help="a multiple of 32 (default: %(default)s)")
    add("--frames", type=positive_int, default=121, help="a multiple of 8, plus 1 (default: %(default)s)")
    add("--fps", type=positive_int, default=24, help="default: %(default)s")
    add("--steps", type=positive_int, default=30, help="denoising steps (default: %(default)s)")
    add("--prompt-tokens", type=positive_int, default=1024, help="the prompt's padded length (default: %(default)s)")
    add("--seed", type=int, default=0, help="default: %(default)s")
    add("--attention", choices=("b200attn", "sdpa"), default="b200attn", help="sdpa gives a video to compare with")
    add("--stage", type=stage_number, help="a stage of the ladder in place of the general kernel (B200 only)")
    add("--device", choices=("cuda", "cpu"), default="cuda", help="cpu uses the simulator: for tiny models only")
    add("--every-call", action="store_true", help="also take the calls that SDPA does faster")
    add("--no-offload", action="store_true", help="keep every part of the model on the GPU, as a B200 can")
    add("--tiled-decode", action="store_true", help="decode in tiles, for videos too large to decode at once")
    options = parser.parse_args(arguments)
    for name in ("width", "height"):
        if getattr(options, name) % 32 != 0:
            parser.error(f"--{name} is {getattr(options, name)}: it must be a multiple of 32")
    if options.frames % 8 != 1:
        parser.error(f"--frames is {options.frames}: it must be a multiple of 8, plus 1")
    if options.output.suffix.lower() != ".mp4":
        parser.error(f"--output is {options.output}: its name must end in .mp4")
    if options.device == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch sees no GPU (--device cpu runs a tiny model in the simulator)")
    if missing := [name for name in REQUIRED_PACKAGES if importlib.util.find_spec(name) is None]:
        parser.error(f"missing packages ({', '.join(missing)}): run `pip install '.[video]'` in the checkout")
    return options


def load_pipeline(options: argparse.Namespace) -> Any:
    from diffusers import LTX2Pipeline

    pipeline = LTX2Pipeline.from_pretrained(options.model, dtype=torch.bfloat16)
    if options.tiled_decode:
        pipeline.vae.enable_tiling()
    if options.device == "cuda" and not options.no_offload:
        pipeline.enable_model_cpu_offload()
    else:
        pipeline.to(options.device)
    return pipeline


def generate(pipeline: Any, options: argparse.Namespace) -> tuple[Any, torch.Tensor]:
    """The frames, as a NumPy array of values from 0 to 1, and the sound."""
    from diffusers.pipelines.ltx2.utils import DEFAULT_NEGATIVE_PROMPT

    frames, audio = pipeline(
        prompt=options.prompt,
        negative_prompt=DEFAULT_NEGATIVE_PROMPT if options.negative_prompt is None else options.negative_prompt,
        width=options.width,
        height=options.height,
        num_frames=options.frames,
        frame_rate=float(options.fps),
        num_inference_steps=options.steps,
        max_sequence_length=options.prompt_tokens,
        generator=torch.Generator().manual_seed(options.seed),
        output_type="np",
        return_dict=False,
    )
    return frames[0], audio[0].float().cpu()


def write_video(path: Path, frames: Any, fps: int, audio: torch.Tensor, sample_rate: int) -> None:
    """An existing file is replaced only once the new one is whole."""
    from diffusers.utils import encode_video

    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder) / path.name
        encode_video(frames, fps=fps, output_path=str(draft), audio=audio, audio_sample_rate=sample_rate)
        draft.replace(path)


def main(arguments: Sequence[str] | None = None) -> int:
    options = parse(arguments)
    try:
        pipeline = load_pipeline(options)
    except (OSError, ValueError) as error:
        print(f"b200attn-video: cannot load the model {options.model}: {error}", file=sys.stderr)
        return 2
    router = SdpaRouter(options.stage, every_call=options.every_call)
    routed = options.attention == "b200attn"
    start = time.perf_counter()
    with router if routed else contextlib.nullcontext():
        frames, audio = generate(pipeline, options)
    seconds = time.perf_counter() - start
    write_video(options.output, frames, options.fps, audio, pipeline.vocoder.config.output_sampling_rate)
    print(f"wrote {options.output}: {len(frames)} frames, generated in {seconds:.1f} s")
    if routed:
        print(router.summary())
        if router.taken == 0:
            print("b200attn-video: warning: no call ran on b200attn, for the reasons above", file=sys.stderr)
    return 0


if __name__ == "__main__":
    sys.exit(main())
