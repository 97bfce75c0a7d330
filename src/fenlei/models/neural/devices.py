"""Where a network runs, on how many threads, and from which random state."""

import math
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from fenlei.messages import model_errors
from fenlei.models.encoder_settings import DEVICE
from fenlei.models.settings import read_value
from fenlei.runtime.threads import thread_count

CPU = torch.device("cpu")
_NARROWEST_FOR_BF16 = 256  # Below this width, converting costs more than it saves.
_LEAST_WORK_TO_SHARE = 3e8
_BYTES_A_ROOM, _MOST_ROOMS = 3 << 30, 16
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
_random_state = threading.RLock()


def pick_device(name: str = "auto") -> torch.device:
    name = read_value("device", DEVICE, name)
    if name == "cpu":
        return CPU
    present = [f"cuda:{number}" for number in range(torch.cuda.device_count())]
    present += ["mps"] * torch.backends.mps.is_available() + ["cpu"]
    chosen = next(filter(_works, present)) if name == "auto" else {"cuda": "cuda:0"}.get(name, name)
    if chosen not in present or not _works(chosen):
        raise model_errors.NO_DEVICE(name=name, present=list(filter(_works, present)))
    return torch.device(chosen)


def _works(name: str) -> bool:
    """A GPU may be listed and still fail: an old driver, an unsupported card, or no free memory."""
    try:
        ones = torch.ones(2, 2, device=name)
        return bool((ones @ ones).sum() == 8)
    except (RuntimeError, AssertionError):
        return False


def gains_from_bf16(device: torch.device, width: int) -> bool:
    """Whether the hardware itself multiplies bfloat16; emulating it is slower than float32."""
    if width < _NARROWEST_FOR_BF16:
        return False
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def precision(
    device: torch.device, is_half: bool, kind: torch.dtype = torch.bfloat16
) -> Iterator[None]:
    # cuDNN's attention plans anew for each length of batch, which takes longer than running it.
    attention = sdpa_kernel(_ATTENTION) if device.type == "cuda" else nullcontext()
    with torch.autocast(device.type, kind, enabled=is_half), attention:
        yield


def scoring_precision(device: torch.device) -> AbstractContextManager[None]:
    """On CUDA, float16: it is as fast as bfloat16, and rounds eight times as finely."""
    return precision(device, True, torch.float16) if device.type == "cuda" else nullcontext()


@cache
def room_on(device: torch.device, room: int) -> int:
    """A GPU takes as many times a CPU's room as its memory allows."""
    if device.type != "cuda":
        return room
    memory = torch.cuda.get_device_properties(device).total_memory
    return room * min(max(memory // _BYTES_A_ROOM, 1), _MOST_ROOMS)


@contextmanager
def our_threads(work: float = math.inf) -> Iterator[None]:
    """Hold PyTorch to fenlei's number of threads. `work` is a batch's tokens times the weights.

    Little work gets one thread: its operations are so short that more would mostly wait for each
    other, and on a busy machine that makes it many times slower.
    """
    before, wanted = torch.get_num_threads(), thread_count() if work > _LEAST_WORK_TO_SHARE else 1
    if before == wanted:
        yield
        return
    torch.set_num_threads(wanted)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed PyTorch's generators, and put back the caller's state afterwards.

    Dropout draws from generators that the whole process shares, so one thread enters at a time.
    """
    generators = [torch.default_generator]
    if device.type == "cuda":
        torch.cuda.init()
        generators.append(torch.cuda.default_generators[device.index])
    elif device.type == "mps":
        generators.append(torch.mps._get_default_mps_generator())
    with _random_state:
        before = [generator.get_state() for generator in generators]
        try:
            for generator in generators:
                generator.manual_seed(seed % 2**63)
            yield
        finally:
            for generator, state in zip(generators, before, strict=True):
                generator.set_state(state)
