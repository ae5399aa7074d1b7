"""The segmentation network, which both the coordinator and the sites handle."""
