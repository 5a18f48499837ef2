"""`tables` and `leaderboard` on 100 and on 1,000 records: copies of a published one, in a scratch home."""

import os
import socket
import subprocess
import tempfile
from pathlib import Path

from timing import COMMAND, best_seconds, process

from curvebench.suite.record import RECORD, published_paths, read_record, write_record
from curvebench.suite.text import aligned

SEEDS = 5


def fill(home: Path, count: int) -> None:
    record = read_record(published_paths()[-1]).record
    ranking = record.ranking.model_copy(update={"key": "copies", "title": "copies"})
    for number in range(count):
        method, seed = divmod(number, SEEDS)
        names = {"id": f"copy{number}", "name": f"copy{number}", "variant": f"copy={method}" if method else ""}
        changes = names | {"seed": seed, "ranking": ranking, "config": record.config | {"copy": method}}
        write_record(record.model_copy(update=changes), home / "runs" / f"copy{number}" / RECORD)


def open_leaderboard() -> None:
    """Until it prints its links."""
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    with subprocess.Popen([COMMAND, "leaderboard", "--port", str(port)], stdout=subprocess.PIPE, text=True) as server:
        if not any("http://" in line for line in server.stdout or ()):
            raise RuntimeError("the leaderboard did not start")
        server.terminate()


def main() -> None:
    os.environ.pop("MLFLOW_TRACKING_URI", None)
    seconds = []
    for count in (100, 1000):
        with tempfile.TemporaryDirectory() as home:
            os.environ["CURVEBENCH_HOME"] = home
            fill(Path(home), count)
            jobs = {"tables": process([COMMAND, "tables", "--mine"]), "leaderboard, first": open_leaderboard}
            seconds.append(best_seconds(jobs | {"leaderboard, again": open_leaderboard}, rounds=1))
    few, many = seconds
    rows = [[name, f"{few[name]:.1f}", f"{many[name]:.1f}", f"{many[name] / few[name]:.1f}x"] for name in few]
    print(aligned([["seconds", "100 records", "1,000 records", "ratio"], *rows]))


if __name__ == "__main__":
    main()
