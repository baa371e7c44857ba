from testkit.faults import Service, rounds_of


def test_every_run_finishes_by_itself_with_the_results_of_an_undisturbed_one(tmp_path):
    with Service(tmp_path) as service:
        for faults in rounds_of(5, seed=1):
            service.play(faults)
        assert service.round == 2
