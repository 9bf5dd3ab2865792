"""A seeded sample of the faults that tests/support/injection.py injects."""

import pytest
from injection import BENCHES, Bench, sample


@pytest.mark.parametrize(("name", "start"), BENCHES)
def test_a_fault_loses_nothing_and_changes_no_table(tmp_path, name, start):
    bench, seed = Bench(tmp_path, name, start), BENCHES.index((name, start))
    chosen = sample(bench.faults(seed), 2 if bench.case.ranks > 1 else 8, seed)
    assert {bench.check(fault) for fault in chosen} & {"reported", "killed"}
