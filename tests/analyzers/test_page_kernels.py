"""What --kernels adds to the page. On the stand-in, a function plays the kernel's checked twin."""

from harness import TESTS, compile_program, run


def play(page, folder, subject, name, form, *flags):
    source = TESTS / f"kernels/played_{subject}.cu"
    program = compile_program(source, "-w", "-arch=sm_90", "-lineinfo")
    done = run(folder, [program, name, form], "--kernels", "--html", folder / "page.html", *flags)
    page.open(folder / "page.html")
    return done


def test_a_kernels_finding_has_its_line_and_thread_also_when_closed(page, tmp_path):
    play(page, tmp_path, "accesses", "overrun", "bug")
    assert page.text("#findings .place").endswith("poke.cu:7, thread (29, 0, 0) of block (0, 0, 0)")
    inside, launch = page.all("#findings .stack div")[:2]
    assert inside.text.endswith("poke.cu:7in the kernel") and "site" in inside.get_attribute(
        "class"
    )
    assert "played.h" in launch.text and "in the kernel" not in launch.text


def test_racing_kernels_stand_on_their_streams_and_nodes_on_none(page, tmp_path):
    first, second = play(page, tmp_path, "races", "against_a_fill", "bug").findings[0]["sides"]
    assert page.texts(".side h4") == [
        f"The first, on {first['stream']}",
        f"The second, on {second['stream']}",
    ]
    assert page.texts(".side p") == [
        "cudaMemsetAsync writes the memory.",
        "Kernel poke writes the memory.",
    ]
    assert "poke.cu:7" in page.text(".side:last-child .site")
    play(page, tmp_path, "graphs", "in_a_graph", "bug")
    assert page.texts(".side h4") == ["The first", "The second"]


def test_the_share_of_checked_launches(page, tmp_path):
    play(page, tmp_path, "races", "two_streams", "ok")
    assert page.tile("Inside kernels") == ["100%", "2 of 2 launches checked"]
    done = play(page, tmp_path, "races", "two_streams", "ok", "--kernel-filter=-poke")
    assert page.tile("Inside kernels") == ["warning", "0%", "0 of 2 launches checked"]
    assert "0 of 2 launches (0%)" in done.stderr and "(poke) ran unchecked" in page.seen("#notices")
