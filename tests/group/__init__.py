"""Workers on the in-memory broker, stepped one at a time under a clock that the test moves."""
