"""From overrides and config files to checked settings, through Hydra."""
