import pytest


@pytest.mark.parametrize(
    ("name", "size"),
    [
        ("least_squares", (2000, 5)),
        ("logistic", (2000, 5)),
        ("kmeans", (2000, 5, 8)),
        ("neighbours", (2000, 5, 100)),
    ],
)
def test_both_sides_of_the_benchmark_solve_the_same_problem(send, name, size):
    pytest.importorskip("torch")
    from benchmarks.jobs import gpu

    race = getattr(gpu, name)(*size)
    ours, theirs = race.loss(race.ours()), race.loss(race.peers["PyTorch"]())
    assert theirs * (1 - 1e-6) <= ours <= theirs * (1 + race.slack)
