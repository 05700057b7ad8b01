berth_library(kube_saving USES kube_analysis kube_client)
