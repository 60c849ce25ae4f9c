"""Every interval and every verdict. Nothing here reads a file or a clock."""
