"""The paper's experiments, one command each. docs/paper.md has their results."""
