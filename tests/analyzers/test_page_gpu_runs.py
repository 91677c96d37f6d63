"""The page of runs that were recorded on a GPU. Only their folders' paths were changed since.

torch-tensors: an H100 and PyTorch 2.11, `run --tensors` on annotations/scripts/torch_steps.py keep.
"""

import shutil
from pathlib import Path

from habits import MIB, ask
from harness import CUWARDEN, execute


def open_run(page, folder, name):
    shutil.unpack_archive(Path(__file__).with_name("gpu-runs") / f"{name}.tar.xz", folder / name)
    done = execute([CUWARDEN, "report", folder / name, "--html", folder / "page.html"])
    page.open(folder / "page.html")
    assert f"exited with status {done.returncode}." in page.seen("#verdict")
    return folder / name


def test_tensors_are_drawn_under_what_the_cache_reserved(page, tmp_path):
    trace = open_run(page, tmp_path, "torch-tensors")
    (tensors,) = [u for u in ask("leaks", trace)["memory"][0]["usage"] if u["memory"] == "tensors"]
    assert page.text("#verdict > b") == "Passed, with warnings"
    assert page.tile("Leaked") == ["warning", "0 bytes", "memory kept growing at 1 place"]
    assert page.tile("Device peak") == ["1.5 GiB", "up to 1.3 GiB in tensors"]
    assert page.tile("Inside kernels") == ["Unchecked", "2,200 launches"]

    assert page.menu("#usage").first_selected_option.text == "Tensors on device 0, peak 1.3 GiB"
    spare = (tensors["reserved_at_peak_bytes"] - tensors["peak_bytes"]) / MIB
    assert f"1.3 GiB, of which {spare:.1f} MiB in no tensor" in page.seen("#moment")
    heights = [page.box(f"#chart {layer}")["height"] for layer in (".spare", ".live")]
    share = tensors["peak_bytes"] / tensors["reserved"]["peak_bytes"]
    assert abs(heights[0] * share - heights[1]) < 2

    page.menu("#usage").select_by_index(0)
    assert not page.all("#chart .reserved") and "Reserved" not in page.seen("#memory")


def test_the_flame_graph_of_tensors_is_by_python_line(page, tmp_path):
    open_run(page, tmp_path, "torch-tensors")
    assert page.text("#findings .place code") == "<module> torch_steps.py:21"
    assert page.text("#peak-flame h3") == "The tensor peak, by Python line: 1.3 GiB"
    page.hover(page.point("#peak-flame .flame div:nth-child(2)"))
    assert page.text("#tip") == "970.5 MiB: <module> torch_steps.py:21"
    assert "libc10_cuda.so" not in page.text("#peak-flame")
    assert page.texts("#library-flame .flame div") == ["all", "PyTorch", "cuBLAS"]
    page.one("#all-frames").click()
    assert "libc10_cuda.so" in page.text("#peak-flame")
