# docker compose -f docker-compose.yml -f docker-compose.gpu.yml up --build
services:
  worker:
    build:
      context: .
      args:
        TORCH_INDEX: https://pypi.org/simple
        SYSTEM_PACKAGES: gcc libc6-dev
    # NCCL passes gradients between processes through shared memory.
    shm_size: 1gb
    environment:
      CARA_DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - { driver: nvidia, count: all, capabilities: [gpu] }
