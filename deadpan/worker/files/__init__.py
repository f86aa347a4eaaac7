"""Reading dumps and data sets: JSON Lines or CSV, compressed or not."""
