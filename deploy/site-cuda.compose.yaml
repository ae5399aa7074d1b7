# Given after site.compose.yaml, this lends the site one NVIDIA GPU.
services:
  site:
    image: wardlink-site-cuda
    build: { args: { FLAVOUR: cuda } }
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]
