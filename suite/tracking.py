"""Following a run in MLflow as it trains. A tracker's failure never stops a run."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from curvebench.suite.record import Heading, Stored

if TYPE_CHECKING:
    from curvebench.suite.mlflow_store import Store


@dataclass
class LiveRun:
    """MLflow is imported at the first call, and never if `enabled` is false."""

    heading: Heading
    enabled: bool
    run_id: str | None = None

    def log(self, stage: str, step: int, values: dict[str, float]) -> None:
        curves = {name: [(step, round(value, 5))] for name, value in values.items()}
        self._call(lambda store, run_id: store.log_curves(run_id, stage, curves))

    def attach(self, file: Path) -> None:
        self._call(lambda store, run_id: store.client.log_artifact(run_id, str(file)))

    def finish(self, stored: Stored) -> None:
        self._call(lambda store, _: store.add([stored]))

    def _call(self, action: "Callable[[Store, str], object]") -> None:
        if not self.enabled:
            return
        from curvebench.suite.mlflow_store import FAILURES, open_store

        try:
            store = open_store()
            self.run_id = self.run_id or store.run_for(self.heading)
            action(store, self.run_id)
        except FAILURES as error:
            self.enabled = False
            print(
                f"MLflow failed ({str(error).splitlines()[0][:160]}). The run goes on, and its record is saved: "
                "`curvebench leaderboard` will import it.",
                file=sys.stderr,
            )
