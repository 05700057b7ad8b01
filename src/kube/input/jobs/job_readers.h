#pragma once

#include "kube/input/jobs/job_builder.h"

// A reader for each kind of training job. custom_kinds.yaml names them, and lists the fields that
// each reads. They throw InputError.

namespace berth::kube {

void read_job_set(JobBuilder& job);
void read_train_job(JobBuilder& job);
void read_leader_worker_set(JobBuilder& job);
void read_pytorch_job(JobBuilder& job);
void read_mpi_job(JobBuilder& job);
void read_ray_cluster(JobBuilder& job);
void read_ray_job(JobBuilder& job);
void read_volcano_job(JobBuilder& job);

// The gang that a TrainJob's runtime asks for.
struct StatedGang {
  GroupDialect dialect;
  GroupRules rules;
};
// Of anything with a JobSet's metadata and spec.
void read_replicated_jobs(JobBuilder& job, Value set, std::optional<StatedGang> gang = {});

}  // namespace berth::kube
