import pytest

from harness import InputError


@pytest.fixture
def fleet_that_knows(request):
    """Opens the fleet, or skips on a release that refuses the named setting, which is newer than v0.18.1."""

    def opened(setting):
        try:
            return request.getfixturevalue("fleet")
        except InputError as error:
            if setting not in str(error).partition("Kueue refuses it")[2]:
                raise
        pytest.skip(f"this Kueue has no {setting}")

    return opened
