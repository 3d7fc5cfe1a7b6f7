import golden
import numpy as np
import pytest
from numpy.testing import assert_allclose


@pytest.mark.parametrize("case", golden.CASES)
def test_a_default_fit_is_as_stored(case):
    with np.load(golden.FILE) as stored:
        found, expected = golden.results(case, stored), golden.under(case, stored)
    assert len(expected) > 10
    for name, values in expected.items():
        assert_allclose(found[name], values, rtol=1e-6, atol=1e-9, err_msg=name)
