import pandas as pd
import pytest

from thalweg import InputError, KNeighborsRegressor, LinearRegression


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (KNeighborsRegressor(weights=pd.NA), "one of 'uniform', 'distance', None"),
        (LinearRegression(fit_intercept=pd.NA), "fit_intercept must be one of True, False"),
    ],
)
def test_a_missing_choice_is_refused_by_name(model, message):
    with pytest.raises(InputError, match=f"{message}, not <NA>"):
        model.fit([[x] for x in range(9)], range(9))
