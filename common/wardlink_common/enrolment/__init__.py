"""Who the parties are, and what they agree to: keys, invitations, proposals."""
