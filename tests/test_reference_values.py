"""Values that other software gives on public data."""

from numpy.testing import assert_allclose

from mcwdfa import MCWDFA

AIS_PREDICTORS = ["RCC", "WCC", "Hc", "Hg", "Fe", "Ht", "Wt"]


def test_flexcwm_on_ais(ais):
    # flexCWM 1.92 with VVI covariates, started from the athletes' sex.
    model = MCWDFA(2, 7, alpha=0).fit(ais[AIS_PREDICTORS], ais["Bfat"], start=ais["sex"] == "male")
    assert_allclose(model.log_likelihood_, -4349.7647, atol=2e-4)
    assert_allclose(model.weights_, [0.5292, 0.4708], atol=2e-4)
    assert model.n_parameters_ == 47
