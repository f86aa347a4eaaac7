"""deadpan flags sarcasm in streams of Reddit comments."""
