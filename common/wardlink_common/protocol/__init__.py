"""What passes between the coordinator and a site, whatever carries it."""
