berth_library(kube_report USES kube_analysis)
