"""Runs checks through Great Expectations, which decides on them and writes Data Docs.

It is given each check's measurements, not the batch's rows: ten million rows would take it
38 s and 3 GB.
"""

import html
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import great_expectations as gx
import pandas as pd
from great_expectations.checkpoint import UpdateDataDocsAction
from great_expectations.data_context.types.base import (
    DataContextConfig,
    InMemoryStoreBackendDefaults,
    ProgressBarsConfig,
)

from forestock.core.errors import WorkspaceError
from forestock.data.validation.check import Check, Verdict
from forestock.data.validation.pages import site_config

RESULTS_KEPT = 100


def validate(suite_name: str, run_name: str, checks: Sequence[Check], folder: Path) -> Verdict:
    """Keeps the result in `folder`, whose `index.html` lists the latest ones."""
    checks = [check for check in checks if check.observed.notna().any()]
    _forget_old_results(folder)
    context = _context(folder)
    asset = context.data_sources.add_pandas("forestock").add_dataframe_asset(suite_name)
    definition = gx.ValidationDefinition(
        name=suite_name,
        data=asset.add_batch_definition_whole_dataframe("measurements"),
        suite=context.suites.add(gx.ExpectationSuite(suite_name, map(_expectation, checks))),
    )
    checkpoint = gx.Checkpoint(
        name=suite_name,
        validation_definitions=[context.validation_definitions.add(definition)],
        actions=[UpdateDataDocsAction(name="data_docs")],
    )
    outcome = context.checkpoints.add(checkpoint).run(
        batch_parameters={"dataframe": _measurements(checks)},
        run_id=gx.RunIdentifier(run_name=run_name),
    )
    (results,) = outcome.run_results.values()
    failed = {r.expectation_config.kwargs["column"]: r for r in results.results if not r.success}
    # An expectation that raises is reported as unmet, with nothing observed.
    if broken := [name for name, failure in failed.items() if not failure.result]:
        raise WorkspaceError(f'Great Expectations could not check "{broken[0]}". See {folder}.')
    refusals = [check for check in checks if check.name in failed and check.refuses]
    warnings = [check for check in checks if check.name in failed and not check.refuses]
    return Verdict(list(map(Check.explain, refusals)), list(map(Check.explain, warnings)))


def _expectation(check: Check) -> Any:
    # Data Docs takes a description for a template, and writes it into its pages as it is.
    finding = html.escape(check.explain()).replace("$", "&#36;")
    return gx.expectations.ExpectColumnValuesToBeBetween(
        column=check.name,
        min_value=check.minimum,
        max_value=check.maximum,
        mostly=round(1 - check.tolerance, 12),
        severity="critical" if check.refuses else "warning",
        description=finding if len(check.out_of_range) else None,
    )


def _measurements(checks: Sequence[Check]) -> pd.DataFrame:
    """A column for each check. The short ones end in empty cells, which expectations pass over."""
    columns = {check.name: check.observed.astype(float).reset_index(drop=True) for check in checks}
    return pd.DataFrame(columns)


def _context(folder: Path) -> Any:
    stores = InMemoryStoreBackendDefaults()
    stores.stores[stores.validation_results_store_name]["store_backend"] = {
        "module_name": "forestock.data.validation.results",
        "class_name": "WholeFiles",
        "base_directory": str(folder / "results"),
    }
    config = DataContextConfig(
        store_backend_defaults=stores,
        data_docs_sites={"forestock": site_config(folder)},
        progress_bars=ProgressBarsConfig(globally=False),
        analytics_enabled=False,
    )
    return gx.get_context(project_config=config, mode="ephemeral")


def _forget_old_results(folder: Path) -> None:
    """The index reads every result, so their number bounds the time that a batch takes."""
    by_time = sorted(folder.glob("results/*/*/*/*.json"), key=lambda path: path.parent.name)
    for result in by_time[: 1 - RESULTS_KEPT]:
        shutil.rmtree(result.parent)
        if not any(result.parents[1].iterdir()):
            result.parents[1].rmdir()
