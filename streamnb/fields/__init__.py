"""The values of an event's fields: reading them, checking them, and their JSON types."""
