"""Each test ends as the file of its name in $ENDINGS says, and notes when it has passed."""

import os
import signal
from pathlib import Path

ENDINGS = Path(os.environ["ENDINGS"])


def end(test: str) -> None:
    name = f"{Path(__file__).stem}.{test}"
    file = ENDINGS / name
    ending = file.read_text() if file.exists() else ""
    if ending == "crash":
        os.abort()
    if ending == "kill":
        os.kill(os.getpid(), signal.SIGKILL)
    if ending == "exit":
        os._exit(0)
    if ending == "hang":
        (ENDINGS / "hanging").touch()
        signal.pause()
    if ending == "fail-once":
        file.unlink()
    assert not ending.startswith("fail"), f"{name} broke"
    with (ENDINGS / "passed").open("a") as passed:
        print(name, file=passed)


class TestIt:
    def test_one(self) -> None:
        end("test_one")

    def test_two(self) -> None:
        end("test_two")
