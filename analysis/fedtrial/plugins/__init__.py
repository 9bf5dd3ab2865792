"""Methods, aggregation rules and unlearning methods that are written in Python."""
