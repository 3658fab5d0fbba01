"""Late labels find their events. The join knows no model: it returns steps for one to take."""
