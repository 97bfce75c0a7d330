"""Whole jobs: train, evaluate, compare, audit and batch prediction."""
