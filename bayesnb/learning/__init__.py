"""From rows to a posterior, with the settings that are learned on the way."""
