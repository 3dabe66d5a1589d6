"""Simulators: one module for each domain, and the bridges to and from Gymnasium."""
