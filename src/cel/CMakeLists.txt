berth_library(cel USES ledger)
