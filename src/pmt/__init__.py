"""Labels, embeddings and forecasts for sensor series, from the Progressive Memory Transformer."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0.dev0"

# Names load on first use, so that `import pmt` does not pay for PyTorch.
_HOMES = {
    "PMTAnomalyDetector": "pmt.tasks.anomaly_detector",
    "PMTClassifier": "pmt.tasks.classifier",
    "PMTEncoder": "pmt.tasks.encoder",
    "PMTForecaster": "pmt.tasks.forecaster",
    "PMTRegressor": "pmt.tasks.regressor",
    "PMTSearch": "pmt.tasks.search",
    "PMTSegmenter": "pmt.tasks.segmenter",
    "load": "pmt.tasks.saving",
    "read": "pmt.data.reading",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:
    from pmt.data.reading import read as read
    from pmt.tasks.anomaly_detector import PMTAnomalyDetector as PMTAnomalyDetector
    from pmt.tasks.classifier import PMTClassifier as PMTClassifier
    from pmt.tasks.encoder import PMTEncoder as PMTEncoder
    from pmt.tasks.forecaster import PMTForecaster as PMTForecaster
    from pmt.tasks.regressor import PMTRegressor as PMTRegressor
    from pmt.tasks.saving import load as load
    from pmt.tasks.search import PMTSearch as PMTSearch
    from pmt.tasks.segmenter import PMTSegmenter as PMTSegmenter


def __getattr__(name: str) -> Any:
    if name == "nn":
        return import_module("pmt.nn")
    if name not in _HOMES:
        raise AttributeError(f"module 'pmt' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "nn"]
