"""The options and fixtures of the end-to-end tests."""

import os
import zlib
from http.client import HTTPConnection
from urllib.parse import quote

import pytest


def pytest_addoption(parser):
    parser.addoption("--exploration_strategy", default="core")
    parser.addoption("--shard_tests", metavar="N/M", help="run the Nth of M parts, from 1")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_setupnodes(config):
    """As in Impala, tests that run side by side print a dot each, and not their names."""
    config.option.verbose = 0


def pytest_collection_modifyitems(config, items):
    if config.option.shard_tests:
        shard, count = map(int, config.option.shard_tests.split("/"))
        items[:] = [i for i in items if zlib.crc32(i.nodeid.encode()) % count == shard % count]


@pytest.fixture
def page():
    """Gets a page of the first impalad."""

    def get(target):
        connection = HTTPConnection("127.0.0.1", int(os.environ["SAMPLE_IMPALAD_WEB_PORT"]))
        connection.request("GET", target)
        reply = connection.getresponse()
        body = reply.read().decode()
        if reply.status != 200:
            raise RuntimeError(body)
        return body

    return get


@pytest.fixture
def sql(page):
    """Runs a statement, and returns its rows."""
    return lambda statement: page(f"/query?{quote(statement)}").splitlines()
