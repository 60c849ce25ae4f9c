"""What is right: float64 results, their sketches, and how far from them a result may be."""
