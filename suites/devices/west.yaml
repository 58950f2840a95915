# A Kueue that counts example.com/west-memory in bytes.
apiVersion: config.kueue.x-k8s.io/v1beta2
kind: Configuration
resources:
  deviceClassMappings:
  - name: example.com/west-memory
    deviceClassNames: [west.example.com]
    sources:
    - counter: {name: memory, driver: west.example.com, deviceSelector: {cel: {expression: "true"}}}
