"""The contract that every environment keeps."""
