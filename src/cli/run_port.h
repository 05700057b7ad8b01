#pragma once

#include "cli/run_flags.h"
#include "http/server.h"
#include "kube/live/doorkeeper.h"
#include "kube/live/guard/registration.h"

// The secure port of `berth run`, as its flags have it. These throw InputError.

namespace berth::cli {

// It makes the files of --cert-dir, if they are needed and not there.
http::ServerOptions listening_of(const RunFlags& flags);
// nullopt without --guard. `ns` is berth's own.
std::optional<kube::Registration::Settings> guarding_of(const RunFlags& flags, const Symbol& ns,
                                                        const http::ServerOptions& listening);
// `own` is the scheduler's way to the API server.
kube::Doorkeeper::Settings doorkeeping_of(const RunFlags& flags, const kube::Access& own);

}  // namespace berth::cli
