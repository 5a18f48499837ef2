"""The `curvebench` command. Each subcommand's code is imported only when it runs."""

import argparse
import importlib
import io
import sys
from collections.abc import Sequence
from pathlib import Path

from curvebench.common.errors import UserError

RUN = "a run's folder, a record's file, or a part of its name"
LINE_FORMAT = "a line's fields, such as quad,score,text; the shapes are box, rbox, quad, polygon and ctw"


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="curvebench", description="A reproducible benchmark of scene text detectors.")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary[0].upper() + summary[1:] + ".")

    def custom_dataset(parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--path", type=Path, help="the custom dataset's folder of images")
        parser.add_argument("--labels", type=Path, help="its labels, if they lie elsewhere")

    reproduce = command("reproduce", "train a method, score it and write its record")
    reproduce.add_argument("-m", "--multirun", action="store_true", help="sweep: paper=textsnake,psenet seed=0,1,2")
    reproduce.add_argument("overrides", nargs="*", metavar="NAME=VALUE", help="paper=, dataset=, budget=, seed=, ...")

    predict = command("predict", "find the words in your own images, with a finished run")
    predict.add_argument("run", metavar="RUN", help="a run's folder, or a part of its name")
    predict.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="images, and folders of them")
    predict.add_argument("--out", type=Path, default=Path("predictions"), metavar="DIR", help="default: predictions")
    predict.add_argument("--overlays", action="store_true", help="also draw the words on each image")
    predict.add_argument("--long-side", type=int, metavar="PIXELS", help="the test size (default: the run's)")
    predict.add_argument("--device", choices=("auto", "cpu", "cuda"), default="auto")

    new = command("new", "write a small working method into this folder")
    new.add_argument("name")

    check = command("check", "run the shared suite on a method, and explain each failure")
    check.add_argument("name")
    check.add_argument("overrides", nargs="*", metavar="NAME=VALUE", help="the method's switches, as paper.NAME=VALUE")

    evaluate = command("evaluate", "score any detector's predictions")
    truth = evaluate.add_mutually_exclusive_group(required=True)
    truth.add_argument("--gt", type=Path, help="ground truth: a folder, a zip or a file")
    truth.add_argument("--dataset", help="a dataset's test split")
    evaluate.add_argument("--pred", type=Path, required=True, help="a folder or a zip with one text file per image")
    evaluate.add_argument("--protocol", type=str.lower, help="a name, or all (default: the dataset's own, or iou)")
    evaluate.add_argument("--order", choices=("xy", "yx"), help="of each point in the predictions (default: xy)")
    evaluate.add_argument("--gt-format", help=LINE_FORMAT)
    evaluate.add_argument("--pred-format", help="likewise")
    evaluate.add_argument("--json", action="store_true", help="print one JSON object")
    evaluate.add_argument("--details", action="store_true", help="add per-image tallies and the matches to the JSON")
    evaluate.add_argument("--report", type=Path, metavar="FILE", help="write a page of the worst images")
    evaluate.add_argument("--images", type=Path, help="the folder of images, for --report with --gt")
    custom_dataset(evaluate)

    ceiling = command("ceiling", "score a method's own targets, decoded: the best that it can express")
    ceiling.add_argument("--paper", required=True)
    ceiling.add_argument("--dataset", required=True)
    ceiling.add_argument("--json", action="store_true", help="print one JSON object")
    ceiling.add_argument("--publish", action="store_true", help="enter the result in results/ceilings.csv")
    ceiling.add_argument("overrides", nargs="*", metavar="NAME=VALUE", help="as for reproduce; budget=quick by default")

    data = command("data", "download a dataset, check it, or draw its labels")
    data.add_argument("action", choices=("fetch", "check", "show"))
    data.add_argument("name")
    data.add_argument("--out", type=Path, metavar="DIR", help="where show writes its pictures")
    data.add_argument("--count", type=int, default=12, help="images that show draws (default: 12)")
    custom_dataset(data)

    leaderboard = command("leaderboard", "browse the published runs and your own in MLflow")
    leaderboard.add_argument("--port", type=int, default=5000)

    tables = command("tables", "write paper-style tables and plots from the records")
    tables.add_argument("--out", type=Path, metavar="DIR", help="default: results/tables, or tables in the home folder")
    tables.add_argument("--mine", action="store_true", help="include your own runs")
    tables.add_argument("--photographs", action="store_true", help="draw every method on the same images; needs --out")

    report = command("report", "write a page of a run's worst images, by kind of error")
    report.add_argument("run", metavar="RUN", help=RUN)
    report.add_argument("--out", type=Path, metavar="FILE")
    custom_dataset(report)

    compare = command("compare", "the paired difference between two runs, with its interval")
    compare.add_argument("runs", nargs=2, metavar="RUN", help=RUN)
    compare.add_argument("--protocol", help="default: the dataset's own")

    rescore = command("rescore", "score a run's saved predictions again, and update its record")
    rescore.add_argument("run", metavar="RUN", help=RUN)
    custom_dataset(rescore)

    publish = command("publish", "copy a run's record and predictions into results/records")
    publish.add_argument("run", metavar="RUN", help=RUN)
    publish.add_argument("--replace", action="store_true", help="replace a published run of the same settings")
    return parser


def main(arguments: Sequence[str] | None = None) -> int:
    parser = build_parser()
    parsed, rest = parser.parse_known_args(arguments)
    if rest and (not hasattr(parsed, "overrides") or any(word.startswith("-") for word in rest)):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    if rest:
        parsed.overrides += rest  # argparse stops collecting them at the first flag
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show is no reason to fail
    try:
        importlib.import_module(f"curvebench.suite.commands.{parsed.command}").main(parsed)
    except (UserError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("Stopped." + " The same command resumes." * (parsed.command == "reproduce"), file=sys.stderr)
        return 130
    return 0
