"""Exercises to print for a class."""
