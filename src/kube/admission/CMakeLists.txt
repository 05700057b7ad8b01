berth_library(kube_admission USES kube_cluster)
