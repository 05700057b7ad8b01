// The decoders of Kubernetes objects, which the console also gives a pasted text to.

#include "kube/input/loader.h"
#include "target.h"

void try_input(std::string_view text) {
  berth::kube::Loader loader(berth::Symbol("default"));
  read_text("manifest", text, loader);
  berth::kube::Cluster cluster(std::move(loader).finish().inventory);
  require(cluster.recount() == 0, "the ledger equals a recount");
}
