"""Tensors that nothing wrote, in memory that a cache has handed out before. On the stand-in."""

import pytest
from likeness import like_pytorch
from marks import ON_STAND_IN, fires, place


def twin_fires(folder, name):
    env = dict(zip(["LIKE_C10", "LIKE_C10_CUDA"], like_pytorch(folder), strict=True))
    return fires(folder, "played_tensors.cu", name, "uninitialized-read", env=env, **ON_STAND_IN)


@pytest.mark.parametrize(
    "name",
    [
        "sum_in_an_old_tensor",
        "old_tensor_without_a_fill",
        "old_tensor_in_a_table",
        "old_tensor_with_a_value",
        "old_tensor_passed_on",
        "old_tensor_beside_a_graph",
        "old_tensor_for_a_network_card",
        "old_tensor_of_another_process",
        "old_tensor_as_a_placeholder",
    ],
)
def test_a_tensor_that_nothing_was_given_is_a_warning(tmp_path, name):
    result, finding = twin_fires(tmp_path, name)
    assert (finding["severity"], place(finding["site"])) == ("warning", ("poke.cu", 7))
    assert finding["access"] == {"action": "atomic", "bytes": 4, "argument": 1}
    assert "thread" not in finding and "offset 0 of its argument 1" in result.stderr


def test_the_pattern_makes_it_one_error(tmp_path):
    result, finding = twin_fires(tmp_path, "new_tensor_then_old_ones")
    assert (finding["severity"], result.summary["warnings"]) == ("error", 0)
