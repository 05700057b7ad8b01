berth_library(nova USES placement_client)
