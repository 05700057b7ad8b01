berth_library(kube_scheduler USES kube_admission kube_rules LINKS absl::strings)
