"""What a run prints when it ends: its scores, the paper's, and why the two may differ."""

from curvebench.suite.figures import reported
from curvebench.suite.record import PICTURE, Record, Stored
from curvebench.suite.text import aligned, duration, score_table


def summarise(stored: Stored) -> str:
    record, folder = stored.record, stored.path.parent
    images = "test images" if record.split == "test" else "held-out images"
    picked = f"picked under {record.ranking.protocol} on held-out images"
    if record.split == "heldout" and record.ranking.supervision not in ("adapted", "few-polygons"):
        picked = f"picked under {record.ranking.protocol} on these same images"
    timings, thresholds = record.timings, record.thresholds
    lines = [
        f"{record.method}, seed {record.seed}: {record.ranking.caption}",
        f"Scored on {len(record.images)} {images}.",
        "",
        score_table({name: score.model_dump() for name, score in record.scores.items()}),
        "",
        f"Thresholds: decoding {thresholds['decoding']:g}, minimum score {thresholds['min_score']:g}, "
        f"{'from the recipe' if record.budget == 'paper' else picked}.",
        f"Training took {duration(timings['training'])}, {timings['waiting_for_data'] / timings['training']:.0%} of it "
        f"waiting for data. At {record.long_side} px an image takes {1000 * timings['network_per_image']:.0f} ms in "
        f"the network and {1000 * timings['decoding_per_image']:.1f} ms to decode, on {record.hardware['device']}.",
    ]
    if record.ranking.supervision:
        lines.append(f"Supervision: {record.supervision}.")
    lines += (f"{name}: {value:g}" for name, value in record.figures.items())
    if given_up := sum(stage.words_given_up for stage in record.stages.values()):
        lines.append(f"{given_up} words in training crops could not be represented, and were ignored.")
    if record.scores["iou"].recall < 0.01:
        lines += ["", _advice(record, str(folder / PICTURE))]
    return "\n".join([*lines, *_published(record), "", f"Run: {folder}"])


def _advice(record: Record, picture: str) -> str:
    return (
        f"This run detects next to nothing. Look at {picture}: do the green labels lie on the text, and is it legible "
        f"at {record.long_side} px (budget.long_side)? If so, train on more crops or lower paper.learning_rate."
    )


def _published(record: Record) -> list[str]:
    rows = reported(record.paper, record.dataset)
    if not rows:
        return ["", f"No published score of {record.title} on {record.dataset} is on file."]
    columns = ("variant", "precision", "recall", "f", "backbone", "extra_data", "protocol", "source")
    table = [["published", "P", "R", "F", "backbone", "extra data", "protocol", "source"]]
    table += [[row[column] or "?" for column in columns] for row in rows]
    return [
        "",
        aligned(table),
        "",
        "Known differences from the published setting:",
        *(f"- {difference}" for difference in _differences(record)),
        *([f"- Data: {record.ranking.note}."] if record.ranking.note else []),
        f"- Method: the departures listed in papers/{record.paper}/README.md.",
    ]


def _differences(record: Record) -> list[str]:
    budget = record.config["budget"]
    if record.budget == "paper":
        return [
            *budget["departures"].values(),
            *["The pretraining was skipped."] * (record.config["pretrain"] == "none"),
        ]
    network = budget["architecture"]
    return [
        f"Network: {network['backbone']} with {network['width']}-channel necks and heads.",
        f"Training: {budget['schedule']['crops']:,} crops of {budget['augmentation']['crop']} px under the shared "
        f"optimiser and augmentation, on {record.supervision}, with a tenth of the images held out.",
        f"Test: long side {record.long_side} px, the last checkpoint, and thresholds that never saw the test split.",
    ]
