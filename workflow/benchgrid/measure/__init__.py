"""One round of some contests: processes, heats and sensors. It knows no verdict."""
