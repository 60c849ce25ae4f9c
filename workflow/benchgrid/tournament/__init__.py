"""The one loop over rounds, with its lock, scratch folder, store and progress line."""
