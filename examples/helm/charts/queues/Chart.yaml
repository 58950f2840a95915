apiVersion: v2
name: queues
description: The teams, queues and MultiKueue objects of one cluster
version: 1.0.0
