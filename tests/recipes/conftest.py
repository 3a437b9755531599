import pytest

from fixtures.feedstock import RECIPES, Feedstock


@pytest.fixture
def feedstock(tmp_path):
    """With a meta.yaml, which renders sooner."""
    return Feedstock(tmp_path / "feedstock", "meta.yaml")


@pytest.fixture(params=RECIPES)
def either(request, tmp_path):
    """The same in each recipe format."""
    return Feedstock(tmp_path / "feedstock", request.param)
