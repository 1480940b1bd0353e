import pytest
from support.receivers import Webhook

pytest.register_assert_rewrite("support.story")


@pytest.fixture(scope="session")
def story(tmp_path_factory):
    from support.story import Story

    with Webhook() as buyers, Webhook() as operator:
        buyers.start()
        operator.start()
        yield Story(tmp_path_factory.mktemp("story"), buyers, operator)
