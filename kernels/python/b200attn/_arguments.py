"""Argument types that the commands share."""

import argparse
from pathlib import Path

from b200attn._library import LAST_STAGE


def positive_int(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive whole number")
    return int(text)


def stage_number(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= LAST_STAGE:
        raise argparse.ArgumentTypeError(f"{text!r} is not a stage from 1 to {LAST_STAGE}")
    return int(text)


def output_file(text: str) -> Path:
    """Checked at once, so that a long run does not end with nowhere to write."""
    path = Path(text)
    if path.is_dir():
        raise argparse.ArgumentTypeError(f"{path} is a folder")
    if not path.parent.is_dir():
        raise argparse.ArgumentTypeError(f"the folder {path.parent} does not exist")
    return path
