"""The steps of the commands that run to an end, such as replay, rescore and train."""
