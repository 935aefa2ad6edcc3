"""Live data: chunks in, and whatever has become final out, in constant memory."""
