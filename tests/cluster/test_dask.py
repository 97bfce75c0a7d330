"""Against a real scheduler with two worker processes, all on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import polars as pl
import psutil
import pytest
from distributed import Client, Security
from samples import TICKETS

from fenlei import FenleiError
from fenlei.models.settings import show_value
from fenlei.workflows.cluster import connect, local_cluster

# Every Python process that starts with this on its path notes each address that it uses.
WATCH = """
import os, sys

def watch(event, arguments):
    if event in ("socket.bind", "socket.connect", "socket.sendto"):
        if isinstance(arguments[1], tuple):
            with open(os.environ["ADDRESSES"], "a") as file:
                print(os.getpid(), arguments[1][0] or "everywhere", file=file)
            if arguments[1][0] not in ("127.0.0.1", "::1"):
                raise PermissionError("not loopback")

sys.addaudithook(watch)
"""


@pytest.fixture(scope="module")
def running():
    with (
        local_cluster(2, is_private=False) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def client(running):
    running.wait_for_workers(2, 120)
    return running


@pytest.fixture
def address(client):
    return client.scheduler.address


def tasks_run(client):
    return client.run(lambda dask_worker: dask_worker.state.executed_count)


def both_worked_since(client, before):
    return sum(count > before[worker] for worker, count in tasks_run(client).items()) == 2


def test_local_uses_loopback_only_and_equals_one_machine(cli, tickets_model, tables, outputs):
    Path("sitecustomize.py").write_text(WATCH)
    environment = os.environ | {"PYTHONPATH": str(Path.cwd()), "ADDRESSES": "addresses"}
    command = [sys.executable, "-m", "fenlei", "predict", tickets_model, tables, "-o", "spread"]
    command += ["--cluster", "local", "--threads", "2"]
    ran = subprocess.run(command, env=environment, capture_output=True, timeout=300)
    assert ran.returncode == 0 and b"Traceback" not in ran.stderr, ran.stderr.decode()
    used = [line.split() for line in Path("addresses").read_text().splitlines()]
    assert {host for _, host in used} <= {"127.0.0.1", "::1"}
    assert len({process for process, _ in used}) == 3
    cli("predict", tickets_model, tables, "-o", "alone")
    assert outputs(Path("spread")) == outputs(Path("alone")) != {}


def test_local_admits_nobody_without_its_certificate():
    with local_cluster(1) as cluster:
        plain = cluster.scheduler_address.replace("tls://", "tcp://")
        for address, security in ((plain, None), (cluster.scheduler_address, Security.temporary())):
            with pytest.raises((OSError, RuntimeError)):
                Client(address, timeout=1, security=security, set_as_default=False)
        with Client(cluster, set_as_default=False) as own:
            workers = own.run(lambda dask_worker: dask_worker.http_server.port)
        for port in (cluster.scheduler.http_server.port, *workers.values()):
            with closing(HTTPConnection("127.0.0.1", port)) as connection:
                connection.request("GET", "/metrics")
                assert connection.getresponse().status == 404


def test_shared_data_goes_to_each_worker_once_and_leaves_with_the_client(client, address):
    def copies():
        held = client.run(lambda dask_worker: list(dask_worker.plugins))
        return [name for names in held.values() for name in names if name.startswith("fenlei")]

    shared = ["a", "b", "c"]
    with connect(address) as cluster:
        assert cluster.count() == 2
        assert in_order(cluster, list.__getitem__, shared, [2, 0, 1, 2]) == ["c", "a", "b", "c"]
        sent = copies()
        # A copy that was sent again would have forgotten these.
        in_order(cluster, list.append, shared, range(20))
        assert max(in_order(cluster, list.count, shared, list(range(20)) * 4)) == 1
        assert copies() == sent and len(sent) == 2
    deadline = time.monotonic() + 60
    while copies():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_compare_is_spread_and_equals_one_machine(cli, client, address):
    command = ["compare", TICKETS, "--model", "linear", "--model", "bayes", "--json"]
    before = tasks_run(client)
    spread, alone = cli(*command, "--cluster", address).json, cli(*command).json
    assert both_worked_since(client, before)
    assert [t["scores"] for t in spread["trials"]] == [t["scores"] for t in alone["trials"]]


@pytest.mark.parametrize("model", ["linear", "auto"])
def test_a_search_is_spread_and_one_machine_repeats_its_winner(cli, client, address, model):
    command = ["train", TICKETS, "--model", model, "--test", TICKETS, "--json"]
    before = tasks_run(client)
    tuned = cli(*command, "--budget", 2, "--cluster", address, "-o", "spread.fenlei").json["tuned"]
    assert both_worked_since(client, before)
    settings = [f"--set={key}={show_value(value)}" for key, value in tuned.items()]
    cli(*command, *settings, "-o", "alone.fenlei")
    spread, alone = (cli("predict", f"{name}.fenlei", TICKETS).out for name in ("spread", "alone"))
    assert spread == alone != ""


def test_a_worker_killed_in_mid_run_loses_and_doubles_no_row(
    cli, client, address, tickets_model, tables, outputs
):
    def die_once_while_writing(marker):
        from fenlei.workflows import predict_folder

        real = predict_folder.label_file

        def dying(classifier, source, output, asked, **more):
            labelled = real(classifier, source, output, asked, **more)
            if source.name == "c.csv" and not marker.exists():
                marker.write_text(str(os.getpid()))
                os.truncate(output, 1000)
                psutil.Process().kill()
            return labelled

        predict_folder.label_file = dying

    client.run(die_once_while_writing, Path("killed").absolute())
    spread = cli("predict", tickets_model, tables, "-o", "spread", "--cluster", address, "--json")
    assert spread.json["rows"] == 1200
    assert int(Path("killed").read_text()) not in client.run(os.getpid).values()
    assert pl.read_csv("spread/c.csv")["id"].to_list() == list(range(400, 600))
    cli("predict", tickets_model, tables, "-o", "alone")
    assert outputs(Path("spread")) == outputs(Path("alone"))


def test_another_version_on_the_workers_is_refused(address, monkeypatch):
    monkeypatch.setattr("fenlei.workflows.cluster.__version__", "0.0.0")
    with pytest.raises(FenleiError, match=r"Install fenlei 0\.0\.0"), connect(address):
        pass


def test_an_unreachable_scheduler_is_a_clear_error(cli, tickets_model, tables, monkeypatch):
    monkeypatch.setattr("fenlei.workflows.cluster._SECONDS_TO_CONNECT", 0.5)
    with socket.socket() as closed:  # Bound but not listening, so nothing else can have the port.
        closed.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed.getsockname()[1]}"
        ran = cli("predict", tickets_model, tables, "-o", "out", "--cluster", address)
    assert ran.code == 2 and f"Cannot reach a Dask scheduler at {address}" in ran.err


def test_a_mistaken_use_of_cluster_is_a_clear_error(cli, tickets_model, tables):
    assert "A cluster is" in cli("train", TICKETS, "--cluster", "").err
    assert "needs a certificate" in cli("train", TICKETS, "--cluster", "tls://127.0.0.1:1").err
    assert "folder of tables" in cli("predict", tickets_model, TICKETS, "--cluster", "local").err


def in_order(cluster, function, shared, items):
    return [result for _, result in sorted(cluster.as_finished(function, shared, items))]
