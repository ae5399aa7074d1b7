"""The functions of `import wardlink`."""
