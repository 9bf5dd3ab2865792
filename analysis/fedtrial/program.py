"""Starts the C program in a child process, whose signals and exits cannot harm this one."""

import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from fedtrial.errors import InputError

STOPPED = 75
BAR = re.compile(r"\[[#.]+\] +(\d+)%, (\d+ of \d+ \w+)")


class StoppedError(RuntimeError):
    """The study stopped at a checkpoint. Running it again resumes."""


def find_program() -> str:
    bundled = Path(__file__).with_name("bin") / "fedtrial"
    found = os.environ.get("FEDTRIAL_PROGRAM") or (
        str(bundled) if bundled.exists() else shutil.which("fedtrial")
    )
    if not found:
        raise FileNotFoundError(
            "the program fedtrial is not on PATH; set FEDTRIAL_PROGRAM, or install it together "
            "with this package by `pip install .` at the root of its repository"
        )
    return found


def main() -> None:
    """The `fedtrial` command of an installation by pip."""
    os.environ.setdefault("FEDTRIAL_PYTHON", sys.executable)
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    program = Path(__file__).with_name("bin") / "fedtrial"
    os.execv(program, [str(program), *sys.argv[1:]])


def _environment() -> dict[str, str]:
    """The child hosts plug-ins with this Python, and is no rank of this process's own job."""
    launchers = ("OMPI_COMM_WORLD_", "PMI", "MPI_LOCALRANKID", "PALS_", "SLURM_STEP_NUM_TASKS")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(launchers)}
    paths = [str(Path(__file__).parents[1]), *filter(None, [kept.get("PYTHONPATH")])]
    return kept | {
        "FEDTRIAL_PYTHON": sys.executable,
        "FEDTRIAL_BAR": "1",
        "PYTHONPATH": os.pathsep.join(paths),
    }


@contextmanager
def _stopping_at_checkpoint(child: "subprocess.Popen[str]") -> Iterator[None]:
    try:
        yield
    except BaseException:
        child.terminate()
        try:
            child.communicate()
        finally:  # after a second interrupt
            child.kill()
        raise


def _follow(stream: IO[str], progress: bool) -> str:
    """Shows the bar and the warnings as they come, and returns the final message."""
    from tqdm import tqdm

    message = ""
    with tqdm(
        total=100,
        disable=not progress,
        delay=0.5,
        leave=False,
        bar_format="{l_bar}{bar}| {elapsed}<{remaining}",
    ) as bar:
        for piece in stream:
            line = piece.replace("\033[K", "")
            if match := BAR.match(line):
                bar.set_description_str(match[2], refresh=False)
                bar.update(int(match[1]) - bar.n)
                line = line[match.end() :].partition("fedtrial: ")[2]
                line = line and f"fedtrial: {line}"
            if message or (
                line.startswith("fedtrial: ") and not line.startswith("fedtrial: warning: ")
            ):
                message += line
            elif line.strip() and not re.match(r"\d+ of \d+ runs? to do|\[\d+/\d+\] ", line):
                tqdm.write(line, file=sys.stderr, end="")
    return message.removeprefix("fedtrial: ").strip()


def call(words: Sequence[object], *, progress: bool = False, files: Sequence[int] = ()) -> str:
    """Returns what the program prints. `files` are descriptors that it inherits."""
    with tempfile.TemporaryFile("w+", encoding="utf-8", errors="replace") as output:
        with (
            subprocess.Popen(
                [find_program(), *map(str, words)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.PIPE,
                encoding="utf-8",
                errors="replace",
                env=_environment(),
                pass_fds=files,
                start_new_session=True,
            ) as child,
            _stopping_at_checkpoint(child),
        ):
            assert child.stderr
            message = _follow(child.stderr, progress)
            status = child.wait()
        if status:
            kind = {2: InputError, STOPPED: StoppedError}.get(status, RuntimeError)
            raise kind(message or f"the program ended with status {status}")
        output.seek(0)
        return output.read()
