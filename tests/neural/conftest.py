import pytest
import samples
from samples import separable
from tiny_encoder import build_tiny_encoder

import fenlei
from fenlei.models.registry import model_type
from fenlei.runtime.imports import has_extra

collect_ignore_glob = [] if has_extra("neural") else ["test_*.py"]


@pytest.fixture(autouse=True)
def _one_thread():
    """These networks are so small that a second thread only waits."""
    fenlei.set_threads(1)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    return str(build_tiny_encoder(tmp_path_factory.mktemp("encoder")))


@pytest.fixture(scope="session")
def fit(encoder):
    """Fit a model by name, on (texts, labels) or on Examples; by default, on separable texts."""

    def fitted(name, data=None, seed=0, **settings):
        fenlei.set_threads(1)  # Wider fixtures run before the one above.
        data = separable() if data is None else data
        if name in ("bert", "embedding"):
            settings = {"encoder": encoder} | settings
        kind = model_type(name)
        model = kind(kind.settings_type.parse(settings, name))
        model.fit(samples.examples(*data) if isinstance(data, tuple) else data, seed)
        return model

    return fitted
