"""Runs a real start-impala-cluster.py without its means to kill: `run_launcher.py SCRIPT ARG...`.

The modules that it imports are mocks. So it parses its options and builds each daemon's command
line as it always does, and that command line starts whatever is in be/build.
"""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import Any
from unittest.mock import MagicMock

HOME = Path(os.environ["IMPALA_HOME"])


def run_daemon(program: str, args: list[str], **how: Any) -> None:
    path = HOME / "be/build" / how["build_type"] / "service" / program
    first_output = Path(how["output_file"])
    first_output.write_text("")
    # A real daemon moves its output to glog's file, whose name does not tell its node.
    with first_output.with_name(f"{program}.host.log.INFO.{time.time_ns()}").open("w") as log:
        subprocess.Popen([path, *args], env=os.environ | how["env_vars"], stdout=log, stderr=log)


class ClusterModule:
    """The stand-in daemons open only their web ports."""

    ImpalaCluster = MagicMock()
    run_daemon = staticmethod(run_daemon)
    DEFAULT_IMPALAD_WEBSERVER_PORT = int(os.environ["FIRST_WEB_PORT"])
    DEFAULT_STATESTORED_WEBSERVER_PORT = DEFAULT_IMPALAD_WEBSERVER_PORT + 4
    DEFAULT_CATALOGD_WEBSERVER_PORT = DEFAULT_IMPALAD_WEBSERVER_PORT + 6

    def __getattr__(self, name: str) -> int:
        if not name.startswith(("DEFAULT_", "find_")):
            raise AttributeError(name)
        return 1000


def main() -> None:
    environ = MagicMock(ENABLE_BEESWAX=False, IMPALA_MALLOC_IMPL="gperftools")
    environ.build_flavor_timeout.return_value = 0
    os.environ["IMPALA_CLUSTER_MAX_MEM_GB"] = "16"
    mocks: dict[str, Any] = {
        "psutil": MagicMock(),
        "testdata.common": MagicMock(),
        "tests.common.environ": environ,
        "tests.common.impala_cluster": ClusterModule(),
    }
    sys.modules.update(mocks)

    sys.argv.pop(0)
    # 4.0.0 is written for Python 2.
    text = Path(sys.argv[0]).read_text().replace("except Exception, e:", "except Exception as e:")
    definitions, _, body = text.partition('if __name__ == "__main__":')
    names: dict[str, Any] = {"__file__": sys.argv[0], "xrange": range}
    exec(definitions, names)
    for name in (
        "kill_matching_processes",
        "check_process_exists",
        "print_actual_log_file",
        "sleep",
    ):
        names[name] = MagicMock()
    exec(f"if True:{body}", names)


main()
