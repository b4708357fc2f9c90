"""Connecting DSH to the hub. The plugin that DSH loads is in bridge/."""
