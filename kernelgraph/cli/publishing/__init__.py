"""The parts of `import` and `export`: their flags, inputs, destinations and writers."""
