"""Where training runs."""

import os
import re

import torch

from ml.errors import TrainingError
from ml.settings import Run


def start_run(run: Run) -> torch.device:
    """Seed torch, and choose the device."""
    torch.manual_seed(run.seed)
    return choose_device(run.device)


def choose_device(name: str) -> torch.device:
    if name == "auto":
        # torchrun gives each of a machine's processes its own GPU.
        return torch.device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}" if torch.cuda.is_available() else "cpu")
    if not re.fullmatch(r"cpu|cuda(:\d+)?", name):
        raise TrainingError(f"'{name}' is not a device: use auto, cpu, cuda or cuda:N")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise TrainingError(f"{name} was asked for, but torch sees {torch.cuda.device_count()} GPUs: use auto or cpu")
    return device
