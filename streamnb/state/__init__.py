"""What is stored: snapshots, lessons and the state folder."""
