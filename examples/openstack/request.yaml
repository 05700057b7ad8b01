# What a portal sends when its user picks node-2 from a list.
request:
  project_id: research
  flavor: gold
  image:
    properties: {hw_architecture: x86_64}
  availability_zone: metal:ironic-0:node-2
