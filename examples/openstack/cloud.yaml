# Three bare-metal nodes behind one nova-compute, and two hypervisors.
config:
  enabled_filters:
    - ComputeFilter
    - AvailabilityZoneFilter
    - ComputeCapabilitiesFilter
    - ImagePropertiesFilter
    - ServerGroupAntiAffinityFilter
    - ServerGroupAffinityFilter
    - JsonFilter

hosts:
  - host: ironic-0
    hypervisor_hostname: node-1
    resource_class: baremetal.gold
    supported_instances: [[x86_64, baremetal, hvm]]
    stats: {boot_mode: uefi}
    instances: [6f1c0f0e-6a5e-4b53-9a53-1d2f3c4b5a69]
  - host: ironic-0
    hypervisor_hostname: node-2
    resource_class: baremetal.gold
    supported_instances: [[aarch64, baremetal, hvm]]
    stats: {boot_mode: bios}
  - host: ironic-0
    hypervisor_hostname: node-3
    resource_class: baremetal.gold
    supported_instances: [[x86_64, baremetal, hvm]]
    stats: {boot_mode: uefi}
  - host: compute-1
    hypervisor_hostname: compute-1.example.org
    supported_instances: [[x86_64, kvm, hvm]]
    vcpus_total: 32
    vcpus_used: 12
    total_usable_ram_mb: 131072
    free_ram_mb: 81920
    total_usable_disk_gb: 1000
  - host: compute-2
    hypervisor_hostname: compute-2.example.org
    supported_instances: [[x86_64, kvm, hvm]]
    vcpus_total: 32
    total_usable_ram_mb: 65536
    total_usable_disk_gb: 1000

aggregates:
  - {name: metal, hosts: [ironic-0], metadata: {availability_zone: metal}}

flavors:
  - {name: small, vcpus: 2, memory_mb: 4096, root_gb: 20}
  - name: gold
    vcpus: 64
    memory_mb: 524288
    root_gb: 900
    extra_specs:
      resources:CUSTOM_BAREMETAL_GOLD: "1"
      resources:VCPU: "0"
      resources:MEMORY_MB: "0"
      resources:DISK_GB: "0"
      capabilities:boot_mode: uefi
