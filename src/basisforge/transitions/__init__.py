"""The Transitions type, its HDF5 file, and a reader for each outside format."""
