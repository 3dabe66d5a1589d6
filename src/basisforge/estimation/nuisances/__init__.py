"""The models behind an estimate. They are fitted once for a log, and each predicts out of fold."""
