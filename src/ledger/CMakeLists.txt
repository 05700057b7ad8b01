berth_library(ledger USES base)
# The kernels are plain loops: they rely on the vectoriser, and on comparisons that cannot trap.
set_source_files_properties(kernels.cpp PROPERTIES
                            COMPILE_OPTIONS "-O3;-fno-trapping-math;-fno-math-errno")
