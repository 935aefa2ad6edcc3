"""A saved estimator or stream: a folder with `pmt.json` and the safetensors file that it names. No pickle.

The weights' file is named by its content and written first, and `pmt.json` is replaced last, in one step. So the
folder holds the earlier model, whole, until it holds the new one.
"""

import hashlib
import json
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

import pmt
from pmt.errors import InputError
from pmt.storage import write_atomically

FORMAT = 1
MANIFEST = "pmt.json"
# All that `load` can build, with its module. Each has `_arguments`, `_state` and `_restore`.
CLASSES = {
    "PMTEncoder": "encoder",
    "PMTClassifier": "classifier",
    "PMTRegressor": "regressor",
    "PMTForecaster": "forecaster",
    "PMTSegmenter": "segmenter",
    "PMTAnomalyDetector": "anomaly_detector",
    "PMTSearch": "search",
    "AnomalyStream": "streams.scoring",
    "EncoderStream": "streams.encoding",
    "ClassifierStream": "streams.labelling",
}


def save(estimator: Any, folder: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    model = _pack(estimator, arrays, {})
    weights = safetensors.numpy.save(arrays)
    name = f"weights-{hashlib.sha256(weights).hexdigest()[:16]}.safetensors"
    content = {"weights": name, "model": model}
    manifest = {"format": FORMAT, "pmt": pmt.__version__, "checksum": _checksum(content, weights), **content}
    write_atomically(folder / name, weights)
    write_atomically(folder / MANIFEST, json.dumps(manifest).encode())
    for stale in folder.glob(f"weights-{'[0-9a-f]' * 16}.safetensors"):
        if stale.name != name:
            stale.unlink()


def load(path: str | Path, device: str = "auto") -> Any:
    """Read the estimator or stream that `save` wrote to the folder `path`, onto `device`."""
    folder = Path(path)
    if not (folder / MANIFEST).is_file():
        raise InputError(f"{folder} is not a saved model: it has no {MANIFEST}. Pass the folder that save() wrote.")
    try:
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] > FORMAT:
            raise InputError(f"{folder} has format {manifest['format']}; this pmt reads up to {FORMAT}. Upgrade pmt.")
        content = {"weights": manifest["weights"], "model": manifest["model"]}
        weights = (folder / Path(content["weights"]).name).read_bytes()
        if _checksum(content, weights) != manifest["checksum"]:
            raise ValueError(f"{MANIFEST} or {content['weights']} changed after it was saved")
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, FileNotFoundError) as error:
        raise InputError(f"The model in {folder} is damaged ({error}). Copy it again, or fit it again.") from None
    return _unpack(content["model"], safetensors.numpy.load(weights), device)


def fingerprint(value: Any) -> str:
    """Equal for values that would be saved alike."""
    arrays: dict[str, np.ndarray] = {}
    return _checksum(_pack(value, arrays, {}), safetensors.numpy.save(arrays))


def _checksum(content: dict[str, Any], weights: bytes) -> str:
    digest = hashlib.sha256(json.dumps(content).encode())
    digest.update(weights)
    return digest.hexdigest()


def _pack(value: Any, arrays: dict[str, np.ndarray], names: dict[bytes, str]) -> Any:
    """Turn a value into JSON, moving its arrays to `arrays`; equal ones are stored once. Tags start with "$"."""
    if isinstance(value, np.ndarray) and value.dtype.kind in "biuf":
        key = hashlib.sha256(f"{value.dtype}{value.shape}".encode() + value.tobytes()).digest()
        name = names.setdefault(key, str(len(names)))
        arrays[name] = np.asarray(value, order="C")
        return {"$array": name}
    if isinstance(value, np.ndarray):
        return {
            "$values": (value.astype(str) if value.dtype.kind in "SMm" else value).tolist(),
            "dtype": value.dtype.str,
        }
    if hasattr(value, "_state"):
        parts = {"parameters": value._arguments(), "state": value._state()}
        return {"$class": type(value).__name__} | _pack(parts, arrays, names)
    value = value.to_dict() if hasattr(value, "to_dict") else value  # such as a pandas Series of class weights
    if isinstance(value, dict):
        if all(isinstance(key, str) and not key.startswith("$") for key in value):
            return {key: _pack(item, arrays, names) for key, item in value.items()}
        return {"$items": _pack(list(value.items()), arrays, names)}
    if isinstance(value, list | tuple):
        return [_pack(item, arrays, names) for item in value]
    if isinstance(value, np.random.RandomState | np.random.Generator):
        return None
    return value.item() if isinstance(value, np.generic) else str(value) if isinstance(value, Path) else value


def _unpack(value: Any, arrays: dict[str, np.ndarray], device: str) -> Any:
    match value:
        case {"$array": name}:
            return arrays[name].copy()
        case {"$values": values, "dtype": dtype}:
            return np.array(values, dtype=dtype)
        case {"$items": items}:
            return dict(_unpack(items, arrays, device))
        case {"$class": name, "parameters": parameters, "state": state}:
            if name not in CLASSES:
                raise InputError(f"The model is a {name}, which this pmt does not have. Upgrade pmt.")
            arguments = _unpack(parameters, arrays, device) | ({"device": device} if "device" in parameters else {})
            estimator = getattr(import_module(f"pmt.tasks.{CLASSES[name]}"), name)(**arguments)
            if state:
                estimator._restore(_unpack(state, arrays, device))
            return estimator
        case dict():
            return {key: _unpack(item, arrays, device) for key, item in value.items()}
        case list():
            return [_unpack(item, arrays, device) for item in value]
    return value
