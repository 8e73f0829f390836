"""Datasets, and the recipes that train a model with SFT, GRPO or PPO."""
