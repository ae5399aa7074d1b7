"""What the coordinator and the front add to the requests and responses of the private door."""

TOKEN_HEADER = "x-wardlink-token"
NODES_HEADER = "x-wardlink-nodes"
"""On a push or a pull: the nodes that it is about. On a pull's response: those of them that are idle."""
