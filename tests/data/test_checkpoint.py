import pandas as pd
import pytest

from forestock.core.errors import WorkspaceError
from forestock.data.validation import checkpoint
from forestock.data.validation.check import Check, single


def test_a_share_exactly_at_the_tolerance_passes(tmp_path):
    check = Check("known", pd.Series([0] * 7 + [1] * 3), "Unknown.", minimum=1, tolerance=0.7)
    assert checkpoint.validate("sales", "edge", [check], tmp_path).refusals == []


def test_an_error_inside_an_expectation_is_not_a_finding_about_the_batch(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint, "_measurements", lambda _: pd.DataFrame({"other": [1.0]}))
    check = Check("rows", single(5), "It has no rows.", minimum=1)
    with pytest.raises(WorkspaceError, match='could not check "rows"'):
        checkpoint.validate("sales", "broken", [check], tmp_path)
