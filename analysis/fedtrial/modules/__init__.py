"""Turns a PyTorch module into a model file. Only this folder imports PyTorch."""
