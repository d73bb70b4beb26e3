"""Restarts the daemons with other flags."""

import json
import os
import subprocess


def restart(*arguments):
    logs = os.environ["IMPALA_CUSTOM_CLUSTER_TEST_LOGS_DIR"]
    subprocess.run(["start-impala-cluster.py", f"--log_dir={logs}", *arguments], check=True)


class TestStartupFlags:
    def test_cluster_size(self, page):
        restart("--cluster_size=2")
        assert len(json.loads(page("/backends?json"))["backends"]) == 2

    def test_impalad_args(self, page):
        restart("--cluster_size=1", "--impalad_args=--mem_limit=1g")
        assert {"name": "mem_limit", "current": "1g"} in json.loads(page("/varz?json"))["flags"]
