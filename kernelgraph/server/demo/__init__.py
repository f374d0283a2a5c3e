"""The demo's data: four real runs from KernelIndex's pages, and groups that are made up."""
