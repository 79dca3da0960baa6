"""`scan`: videos and screenshots."""
