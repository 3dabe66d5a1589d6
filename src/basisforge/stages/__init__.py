"""The config, the plan of jobs made from it, and the function that each rule calls."""
