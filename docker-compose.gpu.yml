# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
services:
  worker:
    build:
      context: .
      args:
        TORCH_INDEX: https://pypi.org/simple
    environment:
      CARA_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: 1, capabilities: [gpu] }
