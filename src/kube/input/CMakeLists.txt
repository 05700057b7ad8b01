berth_library(kube_input USES kube_cluster)
