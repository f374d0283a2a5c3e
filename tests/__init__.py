"""The tests: a folder for each topic, and one for each part that all topics rest on."""
