# Two hosts with two NUMA cells each, and a flavor that wants pinned CPUs, huge pages and a NIC.
config:
  enabled_filters: [ComputeFilter, NUMATopologyFilter, PciPassthroughFilter]
  pci_alias:
    - {name: nic, vendor_id: 8086, product_id: 154d, device_type: type-VF, numa_policy: required}

flavors:
  - name: router
    vcpus: 4
    memory_mb: 4096
    extra_specs:
      hw:cpu_policy: dedicated
      hw:mem_page_size: 1GB
      pci_passthrough:alias: nic:1

hosts:
  - host: edge-1
    total_usable_ram_mb: 32768
    numa_topology:
      cells:
        - id: 0
          memory: 16384
          pcpuset: 0-7
          pinned_cpus: 0-5
          siblings: [0-1, 2-3, 4-5, 6-7]
          mempages: &pages [{size_kb: 4, total: 1048576}, {size_kb: 1048576, total: 12}]
        - &empty
          id: 1
          memory: 16384
          pcpuset: 8-15
          siblings: [8-9, 10-11, 12-13, 14-15]
          mempages: *pages
    pci_stats:
      - {count: 8, numa_node: 0, vendor_id: 8086, product_id: 154d, dev_type: type-VF}

  - host: edge-2
    total_usable_ram_mb: 32768
    numa_topology:
      cells:
        - {id: 0, memory: 16384, pcpuset: 0-7, siblings: [0-1, 2-3, 4-5, 6-7], mempages: *pages}
        - *empty
    pci_stats:
      - {count: 8, numa_node: 1, vendor_id: 8086, product_id: 154d, dev_type: type-VF}
