"""`curvebench compare`."""

from argparse import Namespace

from curvebench.common.errors import UserError
from curvebench.suite.comparison import Entrant, difference, rankings
from curvebench.suite.record import find_record, own_paths, published_records, read_records
from curvebench.suite.text import interval, percent


def main(arguments: Namespace) -> None:
    one, other = (find_record(run).record for run in arguments.runs)
    if one.ranking.key != other.ranking.key:
        described = (f"'{run.ranking.caption}' [{run.ranking.key}]" for run in (one, other))
        raise UserError(f"These runs differ in data or budget, and cannot be compared: {' and '.join(described)}.")
    protocol = arguments.protocol or one.ranking.protocol
    if protocol not in one.scores or protocol not in other.scores:
        shared = ", ".join(name for name in one.scores if name in other.scores)
        raise UserError(f"The runs were not both scored under '{protocol}'. Choose from: {shared}.")
    published = {run.id: run for run in published_records()}
    known = published | {run.id: run for run in (*(s.record for s in read_records(own_paths())), one, other)}
    (ranking,) = rankings((run for run in known.values() if run.ranking.key == one.ranking.key), published)
    spreads = [e.spread(protocol) for e in ranking if {one.id, other.id} & {run.id for run in e.runs}]
    spread = max((value for value in spreads if value is not None), default=None)
    found = difference(Entrant([one]), Entrant([other]), protocol)._replace(spread=spread)

    print(f"{one.ranking.caption}, {protocol} F")
    for run in (one, other):
        score = run.scores[protocol]
        print(f"  {percent(score.f)} {interval(score.intervals['f'])}  {run.method}, seed {run.seed}")
    seeds = "" if spread is None else f", range over seeds {percent(spread)}"
    print(
        f"Difference {100 * found.value:+z.1f}, paired 95% interval {interval(found.interval)}{seeds}: {found.verdict}."
    )
