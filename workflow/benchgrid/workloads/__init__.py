"""What is computed. Nothing here knows a framework; a module here is found by being here."""
