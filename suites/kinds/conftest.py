import pytest

from .subject import Subject


@pytest.fixture
def subject(job_kind, fleet):
    """Runs a test for every job kind, a user's own included."""
    return Subject(job_kind, fleet)
