"""Why work cannot run on a cluster."""

from fenlei.messages.message import ErrorTemplate

DEVICE_WITH_CLUSTER = ErrorTemplate(
    "Each worker chooses its own device. With {--cluster}, drop {--device}."
)
NEEDS_A_FOLDER = ErrorTemplate(
    "A cluster labels a folder of tables, one table a task. Give a folder as DATA, and as -o a "
    "folder that exists or a name with no extension."
)
WORKERS_KILLED = ErrorTemplate(
    "One task ended every worker that tried it, probably for lack of memory. Give the workers "
    "more (dask worker --memory-limit), or use smaller data."
)
FAILED = ErrorTemplate(
    "The cluster failed ({cause}). Check its scheduler and workers, and try again."
)
BAD_ADDRESS = ErrorTemplate(
    "A cluster is `{local}` or a scheduler's address such as tcp://HOST:8786, not {address!r}."
)
UNREACHABLE = ErrorTemplate(
    "Cannot reach a Dask scheduler at {address} ({cause}). Check the address and that `dask "
    "scheduler` is running there, or use `{local}`."
)
BAD_TLS_FILES = ErrorTemplate("Cannot load Dask's TLS files ({cause}). Check their paths.")
NO_CERTIFICATE = ErrorTemplate(
    "A tls:// address needs a certificate. Name its files in the environment variables "
    "DASK_DISTRIBUTED__COMM__TLS__CA_FILE, ...__CLIENT__CERT and ...__CLIENT__KEY."
)
ENCRYPTION_REQUIRED = ErrorTemplate(
    "Dask's configuration requires encryption. Give a tls:// address."
)
NO_WORKERS = ErrorTemplate(
    "The scheduler at {address} has no workers. Start some: dask worker {address}"
)
FOLDER_NOT_SHARED = ErrorTemplate(
    "{folder} is not shared with a worker, or another run is writing there. Every worker must "
    "see the input and output folders at the same paths as this machine."
)
OTHER_VERSION = ErrorTemplate(
    "On the cluster, {place} has fenlei {theirs}. Install fenlei {ours} on the scheduler and on"
    " every worker."
)
NOT_INSTALLED = ErrorTemplate(
    "On the cluster, {place} has no fenlei. Install fenlei {ours} on the scheduler and on every"
    " worker."
)
