"""Networks, losses and trainers in PyTorch. Imports without Spark."""
