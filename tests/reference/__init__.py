"""The method as its specification states it, window by window and anchor by anchor.

It reads a `pmt.nn` module's weights and shares none of its code past the tokenizer. The tests hold the fast path to it,
and the benchmark times it: so it is batched and uses fused attention.
"""
