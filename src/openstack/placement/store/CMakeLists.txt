# SOCI loads the driver of a database when one is opened, so other commands do not pay for it.
find_library(SOCI_CORE soci_core REQUIRED)

berth_library(placement_store USES placement_cloud LINKS ${SOCI_CORE})
