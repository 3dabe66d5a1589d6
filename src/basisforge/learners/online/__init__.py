"""Learning with a simulator whose steps count: collecting again as the policy improves."""
