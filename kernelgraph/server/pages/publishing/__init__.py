"""The pages that send an import, and that show one."""
