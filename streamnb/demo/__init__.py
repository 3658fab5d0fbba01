"""The `demo` command: the real engine on synthetic support tickets."""
