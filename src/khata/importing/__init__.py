"""Reading users' files into case packs. Each environment says what its own files mean."""
