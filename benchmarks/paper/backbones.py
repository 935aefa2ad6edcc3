"""Each backbone between the same tokenizer and readout, and TS2Vec, under the paper's linear probe.

python -m benchmarks.paper.backbones DATA [--paper-size]
"""

from benchmarks.paper.study import TS2VEC, Study

VARIANTS = {
    "PMA": {},
    "sPMA": {"backbone": "spma"},
    "Transformer-XL": {"backbone": "transformer-xl"},
    "xLSTM": {"backbone": "xlstm"},
    "full attention": {"backbone": "attention"},
    "TS2Vec": TS2VEC,
    "untrained": {"max_steps": 0},
}

if __name__ == "__main__":
    Study(__doc__).compare("Backbones", VARIANTS, ["FordA", "HAR"], by_budget=True)
