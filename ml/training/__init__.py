"""The training loop and the batches that it runs on."""
