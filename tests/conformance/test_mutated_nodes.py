"""Our verdicts on changed nodes, against onnx's and ONNX Runtime's. In full: python mutated_nodes.py --count 20000."""

import mutated_nodes


def test_what_both_peers_refuse_is_an_error_and_what_both_accept_is_none(tmp_path):
    verdicts = mutated_nodes.tally(range(400), tmp_path)
    assert verdicts.lines() == []
    assert len(verdicts.verdicts) == 400


def test_the_changes_make_both_sound_and_faulty_nodes():
    said = [mutated_nodes.refusals(mutated_nodes.mutated(seed)) for seed in range(60)]
    assert sum(all(pair) for pair in said) >= 10
    assert sum(not any(pair) for pair in said) >= 10
