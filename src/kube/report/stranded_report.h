#pragma once

#include "kube/analysis/stranded_gpus.h"
#include "kube/report/report.h"

namespace berth::kube {

// These two give nothing for nodes without GPUs.
void write_stranded_gpus(Writer& writer, const StrandedGpus& gpus);
void show_stranded_gpus(Page& page, const StrandedGpus& gpus, bool wide);

}  // namespace berth::kube
