berth_library(kube_live USES kube_client kube_report)
