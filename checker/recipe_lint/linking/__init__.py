"""What is being judged, who provides what around it, and how glibc would load it."""
