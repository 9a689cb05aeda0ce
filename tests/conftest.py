import os
from datetime import timedelta
from functools import partialmethod

import pytest
from click.testing import CliRunner, Result
from hypothesis import HealthCheck, settings

from tests.features.alerts.servers import mail_server, web_server
from tests.support import Sandbox

pytest_plugins = ["tests.quick", "tests.servers"]

# Without these, cloud clients probe metadata addresses.
os.environ.update(SNOWFLAKE_DISABLE_PLATFORM_DETECTION="true", AWS_EC2_METADATA_DISABLED="true")

# Before 8.2, click's test runner puts standard error into `stdout`, which `output` then repeats.
if hasattr(CliRunner(), "mix_stderr"):
    CliRunner.__init__ = partialmethod(CliRunner.__init__, mix_stderr=False)
    Result.output = property(lambda result: result.stdout + result.stderr)

settings.register_profile(
    "quick",
    derandomize=True,
    max_examples=25,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.fixture
def web():
    with web_server() as server:
        yield server


@pytest.fixture
def smtp(tmp_path, monkeypatch):
    with mail_server(tmp_path, monkeypatch) as inbox:
        yield inbox


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The shipped project, with a demo of two runs a week apart."""
    from dq_lib.api import demo
    from dq_lib.features.demo import command, stories
    from dq_lib.features.demo.builder import Demo
    from dq_lib.features.init.command import init

    root = tmp_path_factory.mktemp("shipped")
    init(root, "product-usage")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Demo, "days", property(lambda stage: [stage.today - timedelta(7), stage.today]))
        patch.setattr(command, "_set_up_stories", stories.add_pipeline_checks)
        patch.setattr(command, "_continue_stories", lambda *_: None)
        demo(root)
    return root
