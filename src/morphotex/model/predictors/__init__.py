"""What each task learns, and how that answers."""
