#pragma once

#include <optional>
#include <string>
#include <vector>

#include "http/client.h"

namespace berth::kube {

// A program that prints credentials, as those of EKS, GKE and AKS do.
struct ExecPlugin {
  // The program, then its arguments.
  std::vector<std::string> command;
  // NAME=VALUE.
  std::vector<std::string> environment;
  std::string api_version;
  std::string install_hint;
  // Whether it may ask the user, if there is one.
  bool may_prompt = true;
  // What it is told about the cluster, as JSON. Empty if it has not asked.
  std::string cluster_info;
};

// The way to one API server as one user.
struct Access {
  // A URL without a slash at its end.
  std::string server;
  http::ClientOptions transport;
  // Those that never change: impersonation and a password.
  http::Headers headers;
  std::string token;
  // Read again now and then. It wins over `token`.
  std::string token_file;
  std::optional<ExecPlugin> exec;
  // Empty if the context names none.
  std::string ns;
};

// As kubectl finds it: in the file if one is given, else in those of $KUBECONFIG merged, else in
// ~/.kube/config, else in the service account of the pod that this runs in. An empty `context` is
// the current one. A `server` replaces the cluster's, and if it is all that is given, it gets no
// credentials. Throws InputError, naming the file and the field.
Access find_access(const std::string& kubeconfig, const std::string& context = "",
                   const std::string& server = "");

// The access of a pod whose service account's files are in the folder. nullopt outside a cluster.
std::optional<Access> in_cluster_access(
    const std::string& folder = "/var/run/secrets/kubernetes.io/serviceaccount");

// Connects to the URL's host as before, but asks there for another name.
void rename_host(std::string_view name, Access& access);

// Without the white space around it. Throws InputError.
std::string read_short_file(const std::string& path);

}  // namespace berth::kube
