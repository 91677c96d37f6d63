"""The tests' own tools."""

import shutil
from concurrent.futures import ThreadPoolExecutor

from harness import compile_program


def test_a_program_that_several_tests_ask_for_at_once_is_never_replaced(tmp_path):
    source = tmp_path / "fresh.cu"
    source.write_text(f"int main() {{}} // {tmp_path}\n")

    def built(_):
        program = compile_program(source)
        return program, program.stat().st_ino

    with ThreadPoolExecutor(3) as tests:
        results = set(tests.map(built, range(3)))
    shutil.rmtree(compile_program(source).parent)
    assert len(results) == 1
