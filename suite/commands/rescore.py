"""`curvebench rescore`."""

from argparse import Namespace

from curvebench.suite.record import find_record, write_record
from curvebench.suite.reopening import scored_scenes
from curvebench.suite.scoring import score_predictions
from curvebench.suite.text import score_table


def main(arguments: Namespace) -> None:
    stored = find_record(arguments.run)
    scenes = scored_scenes(stored.record, arguments.path, arguments.labels)
    record = stored.record.model_copy(update=dict(score_predictions(stored.predictions, scenes)))
    if record != stored.record:
        write_record(record, stored.path)
    print(f"{record.method}, seed {record.seed}: {record.ranking.caption}")
    print(score_table({name: score.model_dump() for name, score in record.scores.items()}))
    print(f"{stored.path} is {'unchanged' if record == stored.record else 'updated'}.")
