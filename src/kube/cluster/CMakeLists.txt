berth_library(kube_cluster USES kube_devices)
