"""Feast's registry in a file that is replaced whole."""

from uuid import uuid4

from feast.infra.registry.file import FileRegistryStore
from feast.protos.feast.core.Registry_pb2 import Registry

from forestock.core.files import replacing


class WholeFileRegistryStore(FileRegistryStore):
    """Feast's own writes in place, so a kill or a full disk leaves a file that it cannot read."""

    def update_registry_proto(self, registry_proto: Registry) -> None:
        registry_proto.version_id = str(uuid4())
        registry_proto.last_updated.GetCurrentTime()
        with replacing(self._filepath) as draft:
            draft.write_bytes(registry_proto.SerializeToString())
