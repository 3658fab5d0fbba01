"""From checked events to outcomes. Every command and API goes through `engine`."""
