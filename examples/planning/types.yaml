# Made-up machines, with their prices for an hour.
types:
  - {name: small, price: 0.10, allocatable: {cpu: "2", memory: 8Gi}}
  - {name: medium, price: 0.19, allocatable: {cpu: "4", memory: 16Gi}}
  - {name: large, price: 0.36, allocatable: {cpu: "8", memory: 32Gi}, zones: [east], max: 2}
