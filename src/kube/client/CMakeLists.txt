berth_library(kube_client USES http kube_input LINKS absl::strings)
