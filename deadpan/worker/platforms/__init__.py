"""The sites whose comments we read live, a folder for each."""
