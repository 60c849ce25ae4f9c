"""What the rounds prove. The engine asks it whether to go on, and the tables for their verdicts."""
