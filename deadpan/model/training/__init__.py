"""From labelled comments to a bundle. `run.train` is the way in."""
