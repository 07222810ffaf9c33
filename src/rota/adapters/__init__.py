"""Adapters: how Rota starts and watches work that runs somewhere else."""
