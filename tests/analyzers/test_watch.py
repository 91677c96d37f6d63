"""Looking at a program that has not ended."""

import os
import pty
import subprocess

import pytest
from habits import MIB, ask, line_of, program, refusal
from harness import CUWARDEN, execute
from jobs import wait_until


class Server:
    def __init__(self, trace):
        self.trace = trace
        command = [CUWARDEN, "run", "--no-gpu", "-o", trace, "--", program(), "server"]
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL)

    def serve_until(self, look):
        def serve_and_look():
            os.write(self.process.stdin.fileno(), b".")
            return look()

        return wait_until(serve_and_look)

    def text_with(self, wanted, *arguments):
        def look():
            text = execute([CUWARDEN, *arguments, self.trace]).stdout
            return text if wanted in text else None

        return self.serve_until(look)

    def stop(self):
        self.process.stdin.close()
        self.process.wait(60)


@pytest.fixture
def server(tmp_path):
    started = Server(tmp_path / "trace")
    yield started
    started.stop()


def test_the_run_so_far(server):
    text = server.text_with("Copied", "watch", "--once")
    assert "Live:   3.0 MiB on the device" in text and "out-of-bounds" in text
    assert f"cudaMalloc at device(unsigned long) habits.cu:{line_of('device')}" in text
    server.text_with("Still live", "leaks")
    answer = ask("leaks", server.trace)
    assert answer["memory"][0]["still_live"][0]["bytes"] == 3 * MIB
    assert [finding["rule"] for finding in answer["findings"]] == ["out-of-bounds"]
    assert not answer["complete"] and server.process.poll() is None


def test_a_pipe_gets_rates_each_finding_once_and_the_end(server, tmp_path):
    server.text_with("running", "watch", "--once")
    log = tmp_path / "log"
    with log.open("w") as out:
        watch = subprocess.Popen([CUWARDEN, "watch", server.trace, "--interval=0.2"], stdout=out)
    server.serve_until(lambda: "MB/s" in log.read_text())
    server.stop()
    assert watch.wait(60) == 0
    text = log.read_text()
    assert text.count("error: out-of-bounds") == 1 and "ended: 1 error" in text
    assert "\033" not in text


def test_a_terminal_gets_one_screen(server):
    server.text_with("Copied", "watch", "--once")
    reader, terminal = pty.openpty()
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen([CUWARDEN, "watch", server.trace], stdout=terminal, env=env) as watch:
        screen = b""
        while b"out-of-bounds" not in screen:
            screen += os.read(reader, 1 << 16)
        watch.terminate()
    os.close(reader)
    os.close(terminal)
    assert screen.startswith(b"\033[H") and b"3.0 MiB |" in screen


def test_wrong_input_gets_one_line(tmp_path):
    assert str(tmp_path) in refusal("watch", tmp_path)
    assert "--interval" in refusal("watch", tmp_path, "--interval", "0")
