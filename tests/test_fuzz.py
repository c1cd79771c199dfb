import json

import pytest

from tests.helpers import ROOT, python


@pytest.mark.slow
def test_the_readers_refuse_or_play_whatever_they_get_with_bounds_checks_on():
    outcomes = json.loads(python("from tests.fuzz import main; main(600)", ROOT, NUMBA_BOUNDSCHECK=1))
    assert len(outcomes) == 6
    assert min(outcomes.values()) >= 20
