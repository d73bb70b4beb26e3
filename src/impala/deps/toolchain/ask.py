"""Asks a checkout's bootstrap_toolchain.py what it would download, without letting it.

Usage: python3 -c THIS SCRIPT QUESTION. The question and the answer, on stdout, are JSON.
It runs on Python 3.6, which is what CentOS 8 has.
"""

import functools
import inspect
import json
import os
import platform
import re
import subprocess
import sys
import tempfile
import types
from typing import Any

MARKER = "toolchain_package_version.txt"


class UnknownPlatform(BaseException):
    """Not an Exception, which the script would swallow."""


class RecordedEnvironment(dict):  # type: ignore[type-arg]
    """Notes the variables that are looked at: the answer holds until one of them changes."""

    def __init__(self) -> None:
        super().__init__(os.environ)
        self.names: set[str] = set()

    def __getitem__(self, name: str) -> object:
        self.names.add(str(name))
        return super().__getitem__(name)

    def __contains__(self, name: object) -> bool:
        self.names.add(str(name))
        return super().__contains__(name)

    def get(self, name: str, default: object = None) -> object:
        return self[name] if name in self else default


def load(path: str) -> types.ModuleType:
    with open(path, encoding="utf-8") as file:
        source = file.read()
    # All the Python 2 syntax that Impala 4.0 to 4.2 use.
    source = re.sub(r"(?m)^(\s*except\s+[\w.]+)\s*,\s*(\w+)\s*:", r"\1 as \2:", source)
    script = types.ModuleType("bootstrap_toolchain")
    script.__file__ = path
    sys.modules[script.__name__] = script
    sys.path[0] = os.path.dirname(path)
    # Without asserts, since the script asserts that directories exist which it may not create here.
    exec(compile(source, path, "exec", optimize=1), vars(script))
    return script


class Interview:
    def __init__(self, script: Any, question: "dict[str, Any]") -> None:
        self.script = script
        self.question = question
        self.label: str | None = None
        self.items: list[Any] = []
        self.listing = True
        self.detect = script.get_platform_release_label

    def run(self) -> None:
        script = self.script
        for name in ("execute_many", "OS_MAPPING", "main"):
            getattr(script, name)
        script.execute_many = lambda _work, items: self.items.extend(items)
        script.get_platform_release_label = self.platform_row
        script.wget_and_unpack_package = refuse
        if hasattr(script, "lsb_release_cache"):
            script.check_output = self.lsb_release
        for kind in list(vars(script).values()):
            if isinstance(kind, type) and kind.__module__ == script.__name__:
                self.instrument(kind)
        script.main()
        for package in self.question["packages"]:
            if package["url"]:
                variable = "IMPALA_{}_URL".format(package["name"].replace("-", "_").upper())
                os.environ[variable] = package["url"]
            self.items.append(
                script.ToolchainPackage(package["name"], explicit_version=package["version"])
            )
        self.listing = False

    def instrument(self, kind: Any) -> None:
        """Makes every item ask for its download, and keep its name and version."""
        methods = dict(vars(kind))
        if "needs_download" in methods:
            kind.needs_download = lambda item: self.listing or methods["needs_download"](item)
        if "download" in methods:
            kind.download = refuse
        if "__init__" in methods:
            signature = inspect.signature(methods["__init__"])

            @functools.wraps(methods["__init__"])
            def construct(item: Any, *args: Any, **keywords: Any) -> None:
                methods["__init__"](item, *args, **keywords)
                given = signature.bind(item, *args, **keywords).arguments
                if "template_subs" in given:
                    item.substitutions = dict(given["template_subs"])

            kind.__init__ = construct

    def platform_row(self, release: "str | None" = None) -> Any:
        if release:
            return self.detect(release)
        chosen = self.question["platform"]
        try:
            rows = self.script.OS_MAPPING
            row = [it for it in rows if it.toolchain == chosen][0] if chosen else self.detect()
        except Exception:
            raise UnknownPlatform() from None
        self.label = row.toolchain
        return row

    def lsb_release(self, command: "list[str]") -> str:
        """The script's own returns bytes under Python 3, and many machines lack the program."""
        try:
            return subprocess.check_output(command, universal_newlines=True)
        except OSError:
            return str(self.question["lsb_release"])


def refuse(*_args: object) -> None:
    raise RuntimeError("the script downloads without going through execute_many")


def describe(item: Any) -> "dict[str, Any]":
    directory = os.path.normpath(item.pkg_directory())
    facts = getattr(item, "substitutions", vars(item))
    name, version = (re.split(r"-(?=\d)", os.path.basename(directory), maxsplit=1) + [""])[:2]
    marker, requires = probe(item)
    return {
        "name": facts.get("name", name),
        "version": facts.get("version", version),
        "url": item.url,
        "file": item.archive_name,
        "dir": directory,
        "makedir": bool(item.makedir),
        "marker": marker,
        "requires": requires,
    }


def probe(item: Any) -> "tuple[str | None, str | None]":
    """Finds out by trial what the item takes to count as installed."""
    with tempfile.TemporaryDirectory() as directory:
        item.pkg_directory = lambda: directory
        if not item.needs_download():
            return None, None
        with open(os.path.join(directory, MARKER), "w") as file:
            file.write(item.archive_basename)
        if not item.needs_download():
            return item.archive_basename, None
        os.mkdir(os.path.join(directory, "debug"))
        if not item.needs_download():
            return item.archive_basename, "debug"
    raise RuntimeError(f"cannot tell when {item.archive_name} counts as installed")


def main() -> None:
    path, question = sys.argv[1], json.loads(sys.argv[2])
    answer_stream, sys.stdout, sys.argv = sys.stdout, sys.stderr, [path]
    environment = RecordedEnvironment()
    vars(os).update(environ=environment, makedirs=lambda *_args, **_keywords: None)
    vars(platform).update(machine=lambda: question["arch"])
    opened: set[str] = set()
    if hasattr(sys, "addaudithook"):
        sys.addaudithook(lambda event, args: opened.add(str(args[0])) if event == "open" else None)

    interview = Interview(load(path), question)
    try:
        interview.run()
        items: Any = [describe(item) for item in interview.items]
    except UnknownPlatform:
        items = None
    opened.update(getattr(it, "__file__", None) or "" for it in list(sys.modules.values()))
    root = os.path.dirname(os.path.dirname(path)) + os.sep
    answer = {
        "items": items,
        "platform": interview.label,
        "labels": sorted({row.toolchain for row in interview.script.OS_MAPPING if row.toolchain}),
        "variables": sorted(environment.names),
        "files": sorted(name for name in list(opened) if name.startswith(root)),
    }
    json.dump(answer, answer_stream)


if __name__ == "__main__":
    main()
