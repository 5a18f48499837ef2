"""`curvebench leaderboard`."""

import os
import signal
import socket
import subprocess
import sys
import time
from argparse import Namespace
from collections import Counter
from collections.abc import Sequence

from tqdm import tqdm

from curvebench.common.errors import UserError
from curvebench.suite.folders import home
from curvebench.suite.mlflow_store import FAILURES, Store, open_store
from curvebench.suite.record import Stored, own_paths, published_paths, read_records

HOST = "127.0.0.1"
START_SECONDS = 120


def main(arguments: Namespace) -> None:
    records = read_records([*published_paths(), *own_paths()])
    try:
        store = open_store()
        added = store.add(tqdm(records, "Importing", leave=False, disable=None))
    except FAILURES as error:
        raise UserError(
            f"MLflow failed: {str(error).splitlines()[0][:200]}. Check MLFLOW_TRACKING_URI, or delete "
            f"{home() / 'mlflow.db'}: it is rebuilt from the records."
        ) from error
    print(f"{len(records)} runs, {added} of them newly imported.", flush=True)
    if store.local:
        _serve(store, records, arguments.port)
    else:
        print(_links(store, records, store.uri.rstrip("/")))


def _links(store: Store, records: Sequence[Stored], address: str) -> str:
    """The fullest ranking comes first."""
    rankings = {stored.record.ranking.key: stored.record.ranking for stored in records}
    sizes = Counter(stored.record.ranking.key for stored in records)
    lines = [f"{rankings[key].title}\n  {address}{store.link(rankings[key])}" for key, _ in sizes.most_common()]
    return "\n".join(lines) or address


def _listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def _serve(store: Store, records: Sequence[Stored], port: int) -> None:
    if not 0 < port < 2**16 or _listening(port):
        raise UserError(f"Port {port} is taken, or is no port. Choose another with --port.")
    log = home() / "mlflow.log"
    # -P keeps a checkout's `datasets` folder off the server's path. One worker and no jobs start four times faster.
    command = [sys.executable, "-P", "-m", "mlflow", "server", "--backend-store-uri", store.uri, "--workers", "1"]
    environment = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with log.open("w") as output:
        server = subprocess.Popen(
            [*command, "--host", HOST, "--port", str(port)],
            cwd=home(),
            env=environment,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while not _listening(port):
            if server.poll() is not None or time.monotonic() > deadline:
                raise UserError(f"The MLflow server did not start. See {log}.")
            time.sleep(0.1)
        print(f"{_links(store, records, f'http://{HOST}:{port}')}\nCtrl+C stops the server.", flush=True)
        signal.signal(signal.SIGHUP, signal.default_int_handler)
        if server.wait():
            raise UserError(f"The MLflow server stopped. See {log}.")
    except KeyboardInterrupt:
        pass
    finally:
        if server.poll() is None:
            os.killpg(server.pid, signal.SIGTERM)  # the server and its worker
            server.wait()
