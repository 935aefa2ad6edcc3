"""The model and its losses as plain PyTorch: tensors in, tensors out."""

from pmt.nn.backbones import BACKBONES, Backbone
from pmt.nn.geometry import Geometry
from pmt.nn.losses.hgcl import hgcl
from pmt.nn.losses.icl import icl
from pmt.nn.losses.objective import LossSettings, Objective
from pmt.nn.losses.pairing import Pairing
from pmt.nn.losses.pcl import pcl
from pmt.nn.network import PMT, Output

__all__ = [
    "BACKBONES",
    "PMT",
    "Backbone",
    "Geometry",
    "LossSettings",
    "Objective",
    "Output",
    "Pairing",
    "hgcl",
    "icl",
    "pcl",
]
