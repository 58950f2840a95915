"""What the harness needs of this machine: processes, ports, folders, Docker, and room for them."""
