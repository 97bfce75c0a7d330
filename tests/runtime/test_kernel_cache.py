import importlib
import pkgutil
import random
import sys

import pytest

import fenlei
from fenlei.runtime import kernel_cache, progress

KERNEL = """
from fenlei.runtime.kernels import kernel
from toy import numbers
from toy.steps import outer

@kernel
def answer(x):
    return outer(x) + numbers.OFFSET
"""
STEPS = """
from fenlei.runtime.kernels import step
from toy.numbers import TABLE

@step
def inner(x, extra=0):
    return x * 2 + extra

@step
def outer(x):
    return inner(x) + TABLE[1]
"""
NUMBERS = "import numpy as np\nOFFSET = 100\nTABLE = np.array([0, 1000])\nUNUSED = 7\n"


@pytest.fixture
def toy(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    (package := tmp_path / "toy").mkdir()
    files = {"__init__": "", "main": KERNEL, "steps": STEPS, "numbers": NUMBERS}
    for name, source in files.items():
        (package / f"{name}.py").write_text(source)
    return package


def run():
    """The answer of the kernel imported anew, and whether it came from the cache."""
    answer = importlib.import_module("toy.main").answer
    try:
        return answer(1), bool(answer.stats.cache_hits)
    finally:
        for name in [name for name in sys.modules if name.partition(".")[0] == "toy"]:
            del sys.modules[name]


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_a_change_to_anything_that_a_kernel_uses_reaches_its_answer(toy):
    assert [run(), run()] == [(1102, False), (1102, True)]
    for file, old, new, expected in [
        ("steps", "x * 2", "x * 3", 1103),
        ("steps", "extra=0", "extra=10", 1113),
        ("numbers", "OFFSET = 100", "OFFSET = 200", 1213),
        ("numbers", "1000", "2000", 2213),
    ]:
        edit(toy / f"{file}.py", old, new)
        assert [run(), run()] == [(expected, False), (expected, True)]
    assert len(list(toy.glob("__pycache__/*"))) == 1


def test_other_changes_compile_nothing(toy):
    run()
    edit(toy / "numbers.py", "UNUSED = 7", "UNUSED = 8")
    edit(toy / "main.py", "@kernel", "def other(): ...\n\n# A comment.\n@kernel")
    assert run() == (1102, True)


def test_a_damaged_file_is_made_anew(toy):
    run()
    (file,) = toy.glob("__pycache__/*")
    flipped = bytearray(whole := file.read_bytes())
    flipped[random.Random(0).randrange(len(whole))] ^= 1
    for damaged in (b"", whole[: len(whole) // 2], bytes(len(whole)), flipped):
        file.write_bytes(damaged)
        assert [run(), run()] == [(1102, False), (1102, True)]


def test_a_cache_that_cannot_be_written_costs_only_time(toy):
    run()
    (file,) = toy.glob("__pycache__/*")
    file.unlink()
    file.mkdir()
    assert run() == (1102, False)


def test_no_kernel_depends_on_an_address_which_would_compile_it_in_every_process():
    kernels = [
        value
        for module in pkgutil.walk_packages(fenlei.__path__, "fenlei.")
        if not module.ispkg
        and "@kernel" in module.module_finder.find_spec(module.name).loader.get_source(module.name)
        for value in vars(importlib.import_module(module.name)).values()
        if isinstance(getattr(value, "_cache", None), kernel_cache.KernelCache)
    ]
    assert len(kernels) > 30
    for kernel in kernels:
        assert " at 0x" not in repr(list(kernel_cache._contents(kernel, set())))


def test_only_a_run_that_compiles_says_why_it_is_slow(toy):
    for is_first in (True, False):
        progress.compiled_here.clear()
        run()
        assert ("first time" in progress.with_cause_of_delay("Training")) == is_first
