"""Great Expectations' store of results, in files that are replaced whole."""

from pathlib import Path
from typing import Any

from great_expectations.data_context.store import TupleFilesystemStoreBackend

from forestock.core.files import replacing


class WholeFiles(TupleFilesystemStoreBackend):
    """The stock one writes in place, and Data Docs cannot list a result that was cut short."""

    def _set(self, key: tuple[str, ...], value: str, **_: Any) -> None:
        with replacing(Path(self.full_base_directory, self._convert_key_to_filepath(key))) as draft:
            draft.write_text(value, encoding="utf-8")
