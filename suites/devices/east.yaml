# A Kueue that counts example.com/east-memory in bytes.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
resources:
  deviceClassMappings:
  - name: example.com/east-memory
    deviceClassNames: [east.example.com]
    sources:
    - counter: {name: memory, driver: east.example.com, deviceSelector: {cel: {expression: "true"}}}
