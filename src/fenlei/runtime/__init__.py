"""Plumbing for every other package: kernels, threads, progress and safe writing."""
