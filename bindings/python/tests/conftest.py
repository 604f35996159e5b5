"""Tests look at the shared HBase through its own Java client, the witness. `make test-python` starts it."""

import json
import os
import re
import signal
import subprocess
import sys
import urllib.request
import uuid
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[3]

# A shell starts a background job with SIGINT ignored, and Python would leave it so.
signal.signal(signal.SIGINT, signal.default_int_handler)


class Cluster:
    def __init__(self):
        self.about = json.loads(Path(os.environ["HFILEKIT_TEST_CLUSTER"], "cluster.json").read_text())
        self.tables = []

    def ask(self, operation, **request):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"{self.about['witness']}/{operation}", json.dumps(request).encode()) as reply:
            return json.load(reply)

    def name(self):
        self.tables.append("t" + uuid.uuid4().hex[:10])
        return self.tables[-1]

    def create(self, **description):
        self.ask("create", table=(table := self.name()), **description)
        return table

    def cells(self, table):
        """Every version of every cell."""
        return self.ask("scan", table=table, raw=True)

    def values(self, table):
        return {(c["row"], c["qualifier"]): c["value"] for c in self.ask("scan", table=table)}

    def folder(self):
        return f"{self.about['fs']}{self.about['home']}/{uuid.uuid4().hex}"


@pytest.fixture
def hbase(monkeypatch, tmp_path_factory):
    cluster = Cluster()
    monkeypatch.setenv("HBASE_CONF_DIR", cluster.about["conf_dir"])
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    yield cluster
    for table in cluster.tables:
        cluster.ask("dropLater", table=table)


@pytest.fixture(autouse=True)
def _empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def python():
    """Runs a program in a process of its own, and returns what it printed."""
    return lambda code: subprocess.check_output([sys.executable, "-c", code], text=True, timeout=300)


@pytest.fixture
def examples(hbase):
    """Returns the examples on a page of docs/ as one program, and the table that stands for "people" in it."""

    def of(page):
        blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
        table = hbase.name()
        return "".join(blocks).replace('"people"', f'"{table}"'), table

    return of
