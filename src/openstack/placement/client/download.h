#pragma once

#include <vector>

#include "openstack/placement/client/client.h"

// Reads a service's records over the API. Each provider is as of one moment; the whole is not.
namespace berth::placement {

// With only what the list shows: no inventories, traits or aggregates. `filter` is a query string.
std::vector<Provider> list_providers(Client& client, const std::string& filter = {});

// Those providers in full, and what consumers hold on them, as a change to an empty cloud. The
// consumers have no project, user or type yet.
Change download_providers(Client& client, const std::string& filter = {});

void download_owners(Client& client, const std::vector<Consumer*>& consumers);

// Everything, with the custom names and the standard ones that are in use.
Change download_cloud(Client& client);

// Reads a record of download_cloud() again. Returns its present generation, or nullopt if the
// record differs or has gone.
std::optional<Generation> generation_if_unchanged(Client& client, const Consumer& downloaded);
std::optional<Generation> generation_if_unchanged(Client& client, const Provider& downloaded);

std::set<Symbol> list_names(Client& client, Vocabulary vocabulary);

}  // namespace berth::placement
