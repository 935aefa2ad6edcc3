"""What turns features into answers: a kernel ridge averaged with extra trees."""

from pmt.tasks.heads.classification import ClassifierHead
from pmt.tasks.heads.regression import RegressorHead

__all__ = ["ClassifierHead", "RegressorHead"]
