"""Sticky and cooldown."""
