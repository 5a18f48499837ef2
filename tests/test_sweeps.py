import pytest
from helpers import records

from curvebench.suite.settings import choices, read_settings
from curvebench.suite.sweep import expand


@pytest.mark.parametrize("experiment", [name for name in choices("experiment") if name != "baselines"])
def test_every_experiment_lists_distinct_valid_runs(experiment):
    commands = [read_settings(run).command for run in expand([f"+experiment={experiment}"])[:5]]
    assert len(set(commands)) == len(commands) > 1


def test_the_command_line_narrows_an_experiment():
    runs = [read_settings(run).options for run in expand(["+experiment=survey", "dataset=td500", "seed=range(2)"])]
    assert [(run.paper.name, run.dataset.name, run.seed) for run in runs] == [
        (paper, "td500", seed) for paper in choices("paper") for seed in (0, 1)
    ]


def test_a_sweep_carries_on_past_a_failure_and_then_retries_only_that(reproduce, run, home, monkeypatch):
    with monkeypatch.context() as broken:
        broken.setattr("curvebench.papers.psenet.TEXT_WEIGHT", float("nan"))
        assert "2 of 4 runs failed" in reproduce("-m", "paper=psenet,dbnet", "seed=0,1", fails=True)
    assert run.err.startswith("4 runs, 0 of them finished. The rest take about")
    assert run.out.count("failed: The loss term 'text' became nan") == 2
    assert [made.paper for made in records(home)] == ["dbnet"] * 2

    reproduce("-m", "paper=psenet,dbnet", "seed=0,1")
    assert run.err.startswith("4 runs, 2 of them finished.")
    assert "paper=dbnet" not in run.err
    assert len(records(home)) == 4


def test_a_bad_option_stops_a_sweep_before_it_trains(reproduce, home):
    assert "paper.kernels" in reproduce("-m", "paper=psenet", "paper.kernels=4,1", fails=True)
    assert "launcher" in reproduce("-m", "seed=0,1", "hydra/launcher=nowhere", fails=True)
    assert records(home) == []


def test_a_sweep_through_submitit_logs_from_two_processes_to_a_new_database(reproduce, home):
    reproduce("-m", "seed=0,1", "tracking=true", "hydra/launcher=submitit_local")
    from curvebench.suite.mlflow_store import open_store

    store, made = open_store(), records(home)
    logged = store.client.search_runs([store.experiment_for(made[0].ranking)])
    assert sorted((run.data.params["seed"], run.info.status) for run in logged) == [
        ("0", "FINISHED"),
        ("1", "FINISHED"),
    ]
    assert len(list(home.glob("sweeps/*/.submitit/*/*_result.pkl"))) == 2
