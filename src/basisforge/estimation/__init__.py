"""What a log says about a policy: the estimators, overlap and the verdict."""
