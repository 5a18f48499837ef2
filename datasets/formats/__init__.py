"""Readers of label and prediction files. `read_labels` and `read_predictions` pick the right one."""
