"""A config or a state folder that would do harm is refused before it does."""

import pytest

from tests.service.common import FEATURES, examples, refusal, run, succeeds, teach

pytestmark = pytest.mark.kafka


def test_check_foresees_that_serve_refuses_a_folder_taught_from_files(deploy):
    service = deploy(FEATURES)
    teach(service, examples(10))
    succeeds(service.launch("check"))
    run(service, examples(5))
    check = service.launch("check")
    assert check.wait() == 1 and "taught from files" in " ".join(check.log.split())


def test_another_models_config_under_the_same_name_is_refused(deploy):
    service = deploy(FEATURES)
    teach(service, examples(10))
    service.settings["features"] = {"other": "text"}
    assert "none of this config's features" in refusal(service.start("b", ready=False))
