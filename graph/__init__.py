"""The Strawberry types. Each noun has a module with its types and its root fields."""
