berth_library(kube_devices USES kube_model cel)
