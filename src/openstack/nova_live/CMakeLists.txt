berth_library(nova_live USES nova messaging placement_store)
