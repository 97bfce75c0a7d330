"""Running trials and labelling files on a Dask cluster."""

import asyncio
import logging
import os
import pickle
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager
from functools import cached_property
from importlib.metadata import version
from typing import Any
from uuid import uuid4

import dask
from distributed import (
    Client,
    KilledWorker,
    LocalCluster,
    SchedulerPlugin,
    Security,
    WorkerPlugin,
    as_completed,
    get_worker,
)
from distributed.utils import silence_logging_cmgr
from threadpoolctl import threadpool_limits

from fenlei import __version__
from fenlei.messages import FenleiError, Message, cluster_errors
from fenlei.runtime.progress import task
from fenlei.runtime.threads import set_threads, thread_count
from fenlei.search.workers import Job, spread_over

LOCAL = "local"
_SECONDS_TO_CONNECT = 5
_SECONDS_FOR_A_WORKER = 30
_PREFIX = "fenlei-"
# Ctrl+C reaches local workers too, each of which would print a traceback. Their parent stops them.
_IGNORE_CTRL_C = "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)"
_LOCAL_CONFIG = {
    "distributed.worker.profile.enabled": False,
    # Dask always listens for its status pages, which ask for no certificate.
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
}

# Networks share their process's random state, so a worker runs one task at a time.
_one_at_a_time = threading.Lock()


@contextmanager
def connect(address: str) -> Iterator["Cluster"]:
    """Within the block, searches and comparisons run on the scheduler at `address`, or `local`."""
    with ExitStack() as stack:
        # The client logs a traceback for each failure that is reported here as an error anyway.
        stack.enter_context(silence_logging_cmgr(logging.CRITICAL))
        starting, joining = Message("Starting a local cluster"), Message("Joining the cluster")
        with task(starting if address == LOCAL else joining):
            if address == LOCAL:
                local = stack.enter_context(local_cluster(thread_count()))
                address, security = local.scheduler_address, local.security
            else:
                security = _security(address)
            client = stack.enter_context(_client(address, security))
            _check_workers(client, address)
            client.register_plugin(_Sweeper())
        cluster = Cluster(client)
        with spread_over(cluster):
            yield cluster


def local_cluster(workers: int, is_private: bool = True) -> LocalCluster:
    """Every address is given, or Dask would listen everywhere and probe an outside address.

    A private one admits only holders of a certificate that is made for it alone, so the machine's
    other users cannot join.
    """
    environment = dict(os.environ)
    try:
        with dask.config.set(_LOCAL_CONFIG):
            return LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                processes=True,
                security=is_private or None,
                host="127.0.0.1",
                dashboard_address="127.0.0.1:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,  # Dask cannot spill what a job holds, and would pause for ever.
                env={"POLARS_MAX_THREADS": "1"},
                preload=[_IGNORE_CTRL_C],
                silence_logs=logging.CRITICAL,
            )
    finally:
        # Dask sets its workers' limits of one thread in this process too.
        for name in os.environ.keys() - environment.keys():
            del os.environ[name]
        os.environ.update(environment)


class Cluster:
    """The `Workers` of a search. Dask runs a task again if its worker dies."""

    def __init__(self, client: Client) -> None:
        self.client = client
        self._shared: Any = None
        self._name: str | None = None

    def count(self) -> int:
        return len(self.client.nthreads())

    def as_finished(
        self, function: Job, shared: Any, items: Sequence[Any]
    ) -> Iterator[tuple[int, Any]]:
        if not items:
            return
        try:
            name = self._send(shared)
            # As bytes, or Dask would look inside for tasks of its own.
            jobs = [pickle.dumps((function, item)) for item in items]
            futures = self.client.map(_run, jobs, name=name, pure=False)
            places = {future.key: place for place, future in enumerate(futures)}
            for future in as_completed(futures, loop=self.client.loop):
                result, mistake = future.result()
                if mistake:
                    raise mistake
                yield places[future.key], result
        except KilledWorker as error:
            raise cluster_errors.WORKERS_KILLED() from error
        except (CancelledError, OSError) as error:
            cause = error if isinstance(error, OSError) else Message("the scheduler was lost")
            raise cluster_errors.FAILED(cause=cause) from error

    def _send(self, shared: Any) -> str:
        if self._name is None or shared is not self._shared:
            if self._name:
                self.client.unregister_worker_plugin(self._name)
            self._name = None
            name = f"{_PREFIX}{self.client.id}-{uuid4().hex}"
            self.client.register_plugin(_Shared(pickle.dumps(shared)), name)
            self._shared, self._name = shared, name
        return self._name


class _Shared(WorkerPlugin):
    """A plugin goes once to each worker, even one that joins later. Scattered data would be
    dropped from idle workers, and lost with the last one that had it."""

    def __init__(self, pickled: bytes) -> None:
        self.pickled = pickled

    @cached_property
    def value(self) -> Any:
        return pickle.loads(vars(self).pop("pickled"))


class _Sweeper(SchedulerPlugin):
    """Takes a client's texts and model off the cluster when it leaves, even if it was killed."""

    name, idempotent = f"{_PREFIX}sweeper", True

    def remove_client(self, scheduler: Any, client: str) -> None:
        left = [name for name in scheduler.worker_plugins if name.startswith(_PREFIX + client)]
        removals = (scheduler.unregister_worker_plugin(None, name) for name in left)
        self.removing = asyncio.gather(*removals, return_exceptions=True)


def _run(job: bytes, name: str) -> tuple[Any, FenleiError | None]:
    worker = get_worker()
    with _one_at_a_time:
        function, item = pickle.loads(job)
        shared = worker.plugins[name].value  # type: ignore[attr-defined]
        set_threads(worker.state.nthreads)
        try:
            with threadpool_limits(1, "blas"):
                return function(shared, item), None
        except FenleiError as error:  # Raised, it would go to the worker's log, texts and all.
            return None, error


def _client(address: str, security: Security) -> Client:
    try:
        return Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False, security=security)
    except (OSError, ValueError, RuntimeError) as error:
        raise cluster_errors.UNREACHABLE(address=address, cause=error, local=LOCAL) from error


def _security(address: str) -> Security:
    """Checked beforehand, since a client that fails at this also hangs when it is closed."""
    scheme, _, place = address.rpartition("://")
    host, _, port = place.rpartition(":")
    if not (scheme in ("", "tcp", "tls") and host and port.isdecimal() and int(port) < 2**16):
        raise cluster_errors.BAD_ADDRESS(local=LOCAL, address=address)
    try:
        security = Security()
        has_certificate = security.get_connection_args("client")["ssl_context"] is not None
    except (OSError, ValueError) as error:
        raise cluster_errors.BAD_TLS_FILES(cause=error) from error
    if scheme == "tls" and not has_certificate:
        raise cluster_errors.NO_CERTIFICATE()
    if scheme != "tls" and security.require_encryption:
        raise cluster_errors.ENCRYPTION_REQUIRED()
    return security


def _check_workers(client: Client, address: str) -> None:
    try:
        client.wait_for_workers(1, _SECONDS_FOR_A_WORKER)
    except TimeoutError as error:
        raise cluster_errors.NO_WORKERS(address=address) from error
    found = client.run(version, "fenlei", on_error="return")
    found[Message("the scheduler")] = _version_on_scheduler(client)
    for place, theirs in found.items():
        if theirs != __version__ and not isinstance(theirs, OSError):  # That worker has just left.
            has_it = isinstance(theirs, str)
            mismatch = cluster_errors.OTHER_VERSION if has_it else cluster_errors.NOT_INSTALLED
            raise mismatch(place=place, theirs=theirs, ours=__version__)


def _version_on_scheduler(client: Client) -> str | None:
    try:
        return client.run_on_scheduler(version, "fenlei")
    except ImportError:
        return None
