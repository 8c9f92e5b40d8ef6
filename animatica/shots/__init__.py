"""Shots, and the engines that turn them into takes. Start with `shot` and `engine`."""
