berth_library(kube_model USES document ledger LINKS absl::inlined_vector)
