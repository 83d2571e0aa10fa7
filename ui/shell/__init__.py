"""What surrounds every lesson: header, model picker, prompt, talks and sharing."""
