"""`curvebench publish`."""

import shutil
from argparse import Namespace

from curvebench.common.errors import UserError
from curvebench.common.files import replacing
from curvebench.suite.folders import checkout
from curvebench.suite.record import PUBLISHED, Record, find_record, published_paths, read_records, write_record


def _slot(record: Record) -> tuple[str, str, str, int]:
    return record.ranking.key, record.paper, record.variant, record.seed


def main(arguments: Namespace) -> None:
    stored = find_record(arguments.run)
    record = stored.record
    for refused, reason in (
        (checkout() is None, "results are published from a checkout of the repository"),
        (record.split != "test", "it was scored on held-out images"),
        (record.dataset == "custom", "nobody else could check a score on a custom dataset"),
        (record.source["modified"] or not record.source["commit"], "it ran on code that is in no commit"),
    ):
        if refused:
            raise UserError(f"{record.name} cannot be published: {reason}.")
    older = [
        s for s in read_records(published_paths()) if _slot(s.record) == _slot(record) and s.record.id != record.id
    ]
    if older and not arguments.replace:
        raise UserError(f"{older[0].record.name} is published with the same settings. Add --replace to withdraw it.")
    path = PUBLISHED / f"{record.name}.json"
    with replacing(path.with_suffix(".zip")) as scratch:
        shutil.copyfile(stored.predictions, scratch)
    write_record(record, path)
    for withdrawn in older:
        withdrawn.path.unlink()
        withdrawn.predictions.unlink(missing_ok=True)
    print(f"Published {path}. Run `make tables`, and commit.")
