"""One router a topic. Each is a thin door onto the desk."""
