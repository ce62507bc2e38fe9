"""Choosing a model's device and precision, and measuring the device's memory."""

import os
from pathlib import Path

import torch

from mc3d.judges.expert import JudgeError

CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")
"""The file that holds a container's memory limit, under cgroup v2."""


def choose_device(requested: str) -> torch.device:
    """Return the device that a `device` setting names. `auto` prefers CUDA, then Apple's GPU, then the CPU."""
    gpus = {"cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if requested == "auto":
        requested = next((kind for kind, count in gpus.items() if count), "cpu")
    kind, _, index = requested.partition(":")
    if kind == "cpu":
        return torch.device("cpu")
    if int(index or 0) >= gpus[kind]:
        raise JudgeError(f"There is no device {requested} on this machine. Set `device: auto` to use one that it has.")
    return torch.device(kind, int(index or 0))


def choose_dtype(requested: str, device: torch.device) -> torch.dtype:
    """Return the dtype that a `dtype` setting names.

    `auto` is bf16 on a GPU that supports it, and otherwise float32: some CPUs only emulate bf16, very slowly.
    """
    if requested != "auto":
        dtype: torch.dtype = getattr(torch, requested)
        return dtype
    if device.type == "cuda":
        has_bfloat16 = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        has_bfloat16 = device.type == "mps" and torch.backends.mps.is_macos_or_newer(14, 0)
    return torch.bfloat16 if has_bfloat16 else torch.float32


def total_memory(device: torch.device) -> int:
    """Return a device's memory in bytes. Except on CUDA, that is the machine's, or its container's limit if lower."""
    if device.type == "cuda":
        return int(torch.cuda.get_device_properties(device).total_memory)
    physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    limit = CONTAINER_LIMIT.read_text().strip() if CONTAINER_LIMIT.exists() else ""
    return min(physical, int(limit)) if limit.isdigit() else physical
