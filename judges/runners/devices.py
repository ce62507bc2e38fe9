"""Where a model runs, in what precision, and whether it fits."""

import os
from pathlib import Path

import torch

from mc3d.judges.expert import JudgeError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def choose_device(asked: str) -> torch.device:
    gpus = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if asked == "auto":
        asked = next((kind for kind, count in gpus.items() if count), "cpu")
    kind, _, index = asked.partition(":")
    if kind == "cpu":
        return torch.device("cpu")
    if int(index or 0) >= gpus[kind]:
        raise JudgeError(f"There is no device {asked} here. Set `device: auto` to use what there is.")
    return torch.device(kind, int(index or 0))


def choose_dtype(asked: str, device: torch.device) -> torch.dtype:
    """bf16 on a GPU that has it. Some CPUs only emulate it, and crawl."""
    if asked != "auto":
        dtype: torch.dtype = getattr(torch, asked)
        return dtype
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = device.type == "mps" and torch.backends.mps.is_macos_or_newer(14, 0)
    return torch.bfloat16 if native else torch.float32


def total_memory(device: torch.device) -> int:
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    machine = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    return min(machine, int(limit)) if limit.isdigit() else machine
