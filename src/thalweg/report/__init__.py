"""Figures and offline pages."""
