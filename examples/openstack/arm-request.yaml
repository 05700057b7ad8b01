# A bare-metal server with an Arm image. No node of cloud.yaml can take it.
request:
  project_id: research
  flavor: gold
  image:
    properties: {hw_architecture: aarch64}
