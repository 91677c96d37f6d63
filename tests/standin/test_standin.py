"""The stand-in as a program meets it, with no cuwarden in between."""

from pathlib import Path

import pytest
from harness import CUDA, ON_STAND_IN, STANDIN, compile_program, execute, needs_gpu

HERE = Path(__file__).parent


def on_standin(*command, **settings):
    settings = {f"CUWARDEN_STANDIN_{name}": value for name, value in settings.items()}
    return execute(command, env={**ON_STAND_IN, **settings})


def first_call(runtime="shared"):
    return compile_program(HERE / "first_call.c", runtime=runtime)


def conformance():
    return compile_program(HERE / "conformance/conformance.cu", "-w")


def test_it_answers_as_a_gpu_did():
    done = on_standin(conformance())
    assert done.stdout.splitlines() == (HERE / "conformance/gpu.txt").read_text().splitlines()
    assert done.stderr == ""


@needs_gpu
def test_it_answers_as_the_gpu_does():
    real = execute([conformance()])
    assert on_standin(conformance()).stdout.splitlines() == real.stdout.splitlines()


def exports(library):
    listing = execute(["nm", "-D", "--defined-only", library], check=True).stdout
    return {line.split()[2] for line in listing.splitlines() if line.split()[1] in "TW"}


@pytest.mark.parametrize(
    "real, own", [("stubs/libcuda.so", "libcuda.so.1"), ("libcudart.so.13", "libcudart.so.13")]
)
def test_every_real_export_is_there_with_its_version(real, own):
    wanted = exports(CUDA / "lib64" / real)
    assert len(wanted) > 400
    assert wanted - exports(STANDIN / own) == set()


def test_a_lacking_call_is_named_once():
    done = on_standin(first_call(), "lacking")
    assert done.stdout.split() == ["cudaSuccess"] + ["cudaErrorNotSupported"] * 2
    (line,) = done.stderr.splitlines()
    assert "lacks cudaDestroyExternalMemory" in line


def test_a_static_runtime_is_told_to_relink():
    done = on_standin(first_call("static"))
    assert done.stdout.startswith("cudaError")
    (line,) = done.stderr.splitlines()
    assert "relink with `-cudart shared`" in line


@pytest.mark.parametrize(
    "name, value", [("DEVICES", "two"), ("DEVICES", "33"), ("MEMORY", "-1"), ("MEMORY", "8G")]
)
def test_a_bad_setting_is_named(name, value):
    done = on_standin(first_call(), **{name: value})
    assert done.stdout == "cudaErrorInvalidValue\n"
    assert f"CUWARDEN_STANDIN_{name} must be a whole number" in done.stderr


@pytest.mark.parametrize(
    "value, status", [("", "cudaSuccess"), (" 2\r", "cudaSuccess"), ("0", "cudaErrorNoDevice")]
)
def test_a_good_setting_is_quiet(value, status):
    done = on_standin(first_call(), DEVICES=value)
    assert (done.stdout, done.stderr) == (f"{status}\n", "")
