"""What each part of the screen shows, as lines of styled text. Nothing here changes state."""
