"""Strawberry's ASGI view and protocol handlers, with what we add to them."""
