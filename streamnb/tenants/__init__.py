"""A model for each tenant and label field, within one budget of memory."""
