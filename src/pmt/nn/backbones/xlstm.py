"""xLSTM (Beck et al.), from its authors' package: mLSTM blocks, since sLSTM is fast only with a CUDA compiler."""

from torch import Tensor

from pmt.errors import InputError
from pmt.nn.backbones.base import Backbone
from pmt.nn.geometry import Geometry


class XLSTM(Backbone):
    def __init__(self, geometry: Geometry) -> None:
        super().__init__(geometry)
        try:
            import xlstm
        except ImportError:
            raise InputError("backbone='xlstm' needs pmt's extra. In a clone, run: pip install '.[xlstm]'") from None
        except OSError as error:  # it looks for the toolkit wherever there is a GPU
            raise InputError(f"xlstm did not load: {error} It compiles nothing here, so any folder will do.") from None
        block = xlstm.mLSTMBlockConfig(xlstm.mLSTMLayerConfig(num_heads=geometry.heads))
        sizes = {"num_blocks": geometry.blocks, "embedding_dim": geometry.width, "dropout": geometry.dropout}
        self.stack = xlstm.xLSTMBlockStack(xlstm.xLSTMBlockStackConfig(mlstm_block=block, context_length=1, **sizes))
        for built in self.stack.blocks:
            built.xlstm.mlstm_cell.causal_mask = None  # then it is made for each input's length

    def forward(self, tokens: Tensor, valid: Tensor | None) -> Tensor:
        return self.stack(tokens)
