import inspect

import pytest

from tests import conftest

# A game's windows go with it, so these tests can share an X server.
x_display = pytest.fixture(inspect.unwrap(conftest.x_display), scope="module")
