"""What `_rota.yaml` and `matrix` add to the files of definitions."""
