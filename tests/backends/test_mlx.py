"""The agent with a real mlx_lm.server. `scripts/check-mlx.sh` installs that and runs these tests."""

import pytest

import backends


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    with backends.mlx(tmp_path_factory.mktemp("mlx")) as address:
        yield address


def test_a_call_makes_the_round_trip_with_the_served_model(user, url):
    user.add_keys(f"base_url = '{url}'")
    user.assert_a_call_makes_the_round_trip()


def test_doctor_knows_the_server(user, url):
    user.add_keys(f"base_url = '{url}'\nmax_tokens = 16")
    checks = user.checks()
    assert checks["server"]["detail"].startswith("mlx_lm.server at")
    assert checks["generation"]["status"] == "ok"
