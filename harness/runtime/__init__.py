"""Running controllers: Python reconcilers, their queues and webhooks, and executables."""
