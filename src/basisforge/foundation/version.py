"""The release, which a job can read even in an environment where basisforge is not installed."""

VERSION = "0.3.0"
