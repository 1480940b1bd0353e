from datetime import date

import pandas as pd
import pytest
from feast.infra.online_stores.redis import RedisOnlineStore

from forestock.feature_repo.entities import snapshot_view
from forestock.feature_repo.store import Store


def test_a_day_run_again_replaces_what_redis_holds(redis, tmp_path):
    store, view = Store(tmp_path, None, redis.new_database()), snapshot_view("v", ["level"], "")
    series = pd.DataFrame({"sku": ["a"], "location": ["main"]})
    for level in (1.0, 2.0):
        store.write(view, date(2024, 1, 1), series.assign(level=level), str(level))
        store.materialize(view, date(2024, 1, 1))
        assert store.read_online(view, series)["level"] == [level]


@pytest.mark.parametrize("password", ["1e5", "null", "a,b=c"])
def test_a_redis_password_reaches_feast_as_it_was_written(password, tmp_path):
    online = Store(tmp_path, None, f"redis://:{password}@127.0.0.1/3").feast.config.online_store
    _, options = RedisOnlineStore._parse_connection_string(online.connection_string)
    assert (options["password"], options["db"]) == (password, 3)
