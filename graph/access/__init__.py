"""The types of people, projects, contests, tokens and the viewer."""
