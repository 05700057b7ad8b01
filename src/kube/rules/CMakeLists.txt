berth_library(kube_rules USES kube_cluster)
