"""Computes the coordinates of the plots, which the templates draw as SVG."""
