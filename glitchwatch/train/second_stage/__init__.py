"""The recipe of the still model's second stage."""
