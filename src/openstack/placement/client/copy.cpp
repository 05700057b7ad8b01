#include "openstack/placement/client/copy.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cctype>
#include <ranges>

#include "base/text.h"
#include "openstack/common/words.h"
#include "openstack/placement/client/backup.h"
#include "openstack/placement/client/download.h"
#include "openstack/placement/cloud/cloud.h"
#include "openstack/placement/cloud/names.h"
#include "openstack/placement/cloud/record_json.h"

// Writes go one at a time, since a real Placement on SQLite fails those that overlap.
namespace berth::placement {
namespace {

constexpr std::size_t kConsumersPerRequest = 100;

template <typename Records>
void note_differences(std::string_view kind, const Records& source, const Records& target,
                      std::vector<std::string>& differences) {
  for (const auto& [uuid, record] : source) {
    const auto copied = target.find(uuid);
    if (copied != target.end() && copied->second == record) continue;
    differences.push_back(fmt::format("{} {} {}", kind, uuid.str(),
                                      copied == target.end() ? "is missing" : "differs"));
  }
  for (const auto& [uuid, record] : target) {
    if (!source.contains(uuid)) {
      differences.push_back(fmt::format("{} {} is only in the copy", kind, uuid.str()));
    }
  }
}

std::vector<std::string> differences(const Change& source, const Change& target) {
  std::vector<std::string> found;
  for (const auto& [key, known] : source.names) {
    if (!target.names.contains(key)) found.push_back(key.second.str() + " is missing");
  }
  note_differences("provider", source.providers, target.providers, found);
  note_differences("consumer", source.consumers, target.consumers, found);
  return found;
}

std::vector<HostId> parents_first(const Cloud& cloud) {
  std::vector<HostId> hosts;
  for (const HostId root : cloud.roots()) {
    std::ranges::copy(cloud.tree(root), std::back_inserter(hosts));
  }
  return hosts;
}

Cloud indexed(const Change& records) {
  Cloud cloud;
  cloud.apply(records);
  return cloud;
}

// berth takes a newer standard trait, as it does from Nova. The real service does not.
bool teach_trait(Client& to, const Symbol& name) try {
  to.write("PUT", "/traits/" + name.str());
  return true;
} catch (const Refused& refused) {
  if (refused.status != 400) throw;
  return false;
}

void ensure_standard_names(const Change& source, Client& to) {
  const std::set<Symbol> classes = list_names(to, Vocabulary::kResourceClasses);
  const std::set<Symbol> traits = list_names(to, Vocabulary::kTraits);
  std::vector<std::string> flags;
  const auto note_lack = [&](std::string_view kind, const Symbol& name) {
    flags.push_back(fmt::format("--standard-{} {}", kind, name.str()));
  };
  std::vector<Symbol> newer;
  for (const auto& [key, known] : source.names) {
    const auto& [vocabulary, name] = key;
    const bool is_trait = vocabulary == Vocabulary::kTraits;
    if (is_custom(name.str()) || (is_trait ? traits : classes).contains(name)) continue;
    if (is_trait && may_be_newer_trait(name.str())) {
      newer.push_back(name);
    } else {
      note_lack(is_trait ? "trait" : "resource-class", name);
    }
  }
  // A standard trait cannot be deleted, so none is taught for a copy that cannot go ahead.
  for (const Symbol& name : newer) {
    if (!flags.empty() || !teach_trait(to, name)) note_lack("trait", name);
  }
  if (!flags.empty()) {
    throw InputError(
        fmt::format("{} lacks standard names that are in use. berth learns them from: {}",
                    to.name(), join(flags, " ")));
  }
}

// Inventories that take the provider's allocations, even where its own have since shrunk.
Inventories with_room(const Cloud& cloud, HostId host) {
  const Provider& provider = cloud.provider(host);
  Inventories inventories = provider.inventories;
  for (const Uuid& holder : cloud.holders(host)) {
    for (const auto& [name, amount] : cloud.consumer(holder)->allocations.at(provider.uuid)) {
      Inventory& inventory = inventories[name];
      // The real service may keep a ratio in single precision, so a full provider gets room too.
      if (inventory.allows(amount) && cloud.used(host, name) < inventory.capacity()) continue;
      inventory = {.total = Inventory::kLargest, .allocation_ratio = 1 << 20};
    }
  }
  return inventories;
}

// `write` adds one field to the body.
std::string part_body(Generation generation, const std::function<void(Writer&)>& write) {
  Writer out;
  write(out.begin_object().field("resource_provider_generation", number(generation)));
  return out.end_object().take();
}

// The service raises the provider's generation by one, and so does this.
void put_part(Client& to, const Uuid& provider, std::string_view part, Generation& generation,
              const std::function<void(Writer&)>& write) {
  to.write("PUT", provider_path(provider, part), part_body(generation, write));
  generation = next(generation);
}

// Calls `remove` with the record's generation, provided that the record is still as it was saved.
// A generation alone would not tell: it starts again when a consumer is made anew, and stays when a
// provider is renamed or moved.
template <typename Record>
void erase_record(Client& to, std::string_view kind, const Record& saved,
                  const std::function<void(Generation)>& remove) {
  if (const std::optional<Generation> generation = generation_if_unchanged(to, saved)) {
    try {
      remove(*generation);
      return;
    } catch (const Refused& refused) {
      if (refused.status != 409) throw;
    }
  }
  throw ServerError(
      fmt::format("{} {} was written to after it was saved, and keeps that write. Stop what writes "
                  "to the target",
                  kind, saved.uuid.str()));
}

void erase(const Change& saved, Client& to) {
  for (const auto& entry : saved.consumers) {
    const Consumer& consumer = *entry.second;
    erase_record(to, "consumer", consumer,
                 [&](Generation generation) { to.release(consumer, generation); });
  }
  const Cloud cloud = indexed(saved);
  const std::vector<HostId> hosts = parents_first(cloud);
  for (const HostId host : std::views::reverse(hosts)) {
    const Provider& provider = cloud.provider(host);
    erase_record(to, "provider", provider, [&](Generation generation) {
      // DELETE takes no generation. This write checks it, and outdates the one that others hold.
      put_part(to, provider.uuid, "inventories", generation,
               [](Writer& out) { write_inventories(out, {}); });
      to.write("DELETE", provider_path(provider.uuid));
    });
  }
}

std::string creation_body(const Provider& provider) {
  Writer body;
  body.begin_object().field("uuid", provider.uuid.str()).field("name", provider.name);
  if (provider.parent) body.field("parent_provider_uuid", provider.parent->str());
  return body.end_object().take();
}

void create(Client& to, const Provider& provider, const Inventories& inventories) {
  to.write("POST", "/resource_providers", creation_body(provider));
  Generation generation{};
  if (!inventories.empty()) {
    put_part(to, provider.uuid, "inventories", generation,
             [&](Writer& out) { write_inventories(out, inventories); });
  }
  const auto put_names = [&](std::string_view part, const auto& names) {
    if (names.empty()) return;
    put_part(to, provider.uuid, part, generation,
             [&](Writer& out) { write_names(out, part, names); });
  };
  put_names("traits", provider.traits);
  put_names("aggregates", provider.aggregates);
}

// In halves, if the request is too long for the target.
void claim(Client& to, const std::vector<Consumer>& batch) {
  try {
    if (const auto complaint = to.claim(batch)) {
      throw ServerError(fmt::format("{} refused allocations: {}", to.name(), complaint->detail));
    }
  } catch (const Refused& refused) {
    if (refused.status != 413 || batch.size() == 1) throw;
    const auto middle = batch.begin() + (std::ssize(batch) / 2);
    claim(to, {batch.begin(), middle});
    claim(to, {middle, batch.end()});
  }
}

void allocate(const Change& source, Client& to) {
  std::vector<Consumer> batch;
  const auto flush = [&] {
    if (!batch.empty()) claim(to, batch);
    batch.clear();
  };
  for (const bool untyped : {false, true}) {
    for (const auto& [uuid, consumer] : source.consumers) {
      if (consumer->type.empty() == untyped) batch.push_back(*consumer);
      if (batch.size() == kConsumersPerRequest) flush();
    }
    flush();
  }
}

void upload(const Change& source, Client& to) {
  for (const auto& [key, known] : source.names) {
    if (!is_custom(key.second.str())) continue;
    const char* const list = key.first == Vocabulary::kTraits ? "traits" : "resource_classes";
    to.write("PUT", fmt::format("/{}/{}", list, key.second.str()));
  }
  const Cloud cloud = indexed(source);
  std::vector<const Provider*> widened;
  for (const HostId host : parents_first(cloud)) {
    const Inventories roomy = with_room(cloud, host);
    create(to, cloud.provider(host), roomy);
    if (roomy != cloud.provider(host).inventories) widened.push_back(&cloud.provider(host));
  }
  allocate(source, to);
  for (const Provider* provider : widened) {
    Generation generation{};
    to.get(provider_path(provider->uuid),
           [&](Value body) { generation = Generation{body["generation"].integer()}; });
    put_part(to, provider->uuid, "inventories", generation,
             [&](Writer& out) { write_inventories(out, provider->inventories); });
  }
}

// The length of the longest request that upload() cannot split.
std::size_t longest_body(const Change& records) {
  std::size_t longest = 0;
  const auto measure = [&](const std::string& body) { longest = std::max(longest, body.size()); };
  const auto measure_part = [&](const std::function<void(Writer&)>& write) {
    measure(part_body(Generation{INT32_MAX}, write));
  };
  const Cloud cloud = indexed(records);
  for (const HostId host : parents_first(cloud)) {
    const Provider& provider = cloud.provider(host);
    measure(creation_body(provider));
    measure_part([&](Writer& out) { write_inventories(out, provider.inventories); });
    measure_part([&](Writer& out) { write_inventories(out, with_room(cloud, host)); });
    measure_part([&](Writer& out) { write_names(out, "traits", provider.traits); });
    measure_part([&](Writer& out) { write_names(out, "aggregates", provider.aggregates); });
  }
  for (const auto& [uuid, consumer] : records.consumers) {
    measure(claim_body({&*consumer, 1}, !consumer->type.empty()));
  }
  return longest;
}

// Throws unless the records of the service or file `name` can be written to the target.
void check_writable(const std::string& name, const Change& records, Client& to) {
  try {
    check_records(records);
  } catch (const InputError& error) {
    throw InputError(fmt::format("in {}, {}, so nothing was copied", name, error.what()));
  }
  const std::size_t bytes = longest_body(records);
  if (to.takes_body_of(bytes)) return;
  throw InputError(fmt::format(
      "{} refuses a request of {} bytes, which a record of {} needs, so nothing was copied. Raise "
      "its limit; berth's is --max-body-bytes",
      to.name(), bytes, name));
}

// Runs `meanwhile` while the target has a trait that nobody else could name, and throws if the
// source has it too. URLs prove nothing: a service has many, and its replicas have more.
void check_distinct(Client& from, Client& to, const std::function<void()>& meanwhile) {
  const auto refuse_if = [&](bool same) {
    if (!same) return;
    throw InputError(fmt::format("{} and {} are the same service, so nothing was copied",
                                 from.name(), to.name()));
  };
  refuse_if(from.name() == to.name());
  std::string mark = fmt::format("CUSTOM_BERTH_COPY_{}", Uuid::random().str());
  std::erase(mark, '-');
  mark = openstack::upper_case(mark);
  const auto source_has_mark = [&] {
    return list_names(from, Vocabulary::kTraits).contains(Symbol(mark));
  };
  to.write("PUT", "/traits/" + mark);
  try {
    refuse_if(source_has_mark());
    meanwhile();
    // Again, since the source may be a replica that lags.
    refuse_if(source_has_mark());
  } catch (...) {
    to.write("DELETE", "/traits/" + mark);
    throw;
  }
  to.write("DELETE", "/traits/" + mark);
}

struct Origin {
  std::string name;
  std::function<Change()> read;
};

// A service without consumer types cannot be asked to keep them.
Change read_for(const Client& to, const Origin& from) {
  Change records = from.read();
  for (auto& [uuid, consumer] : records.consumers) {
    if (!to.has_types()) consumer->type = {};
  }
  return records;
}

void check_still(const std::string& name, const Change& before, const Change& now) {
  if (differences(before, now).empty()) return;
  throw InputError(
      fmt::format("{} is changing, so nothing was overwritten. Stop what writes to it", name));
}

void check_not_empty(const std::string& name, std::size_t providers) {
  if (providers > 0) return;
  throw InputError(fmt::format(
      "{} has no providers, so nothing was copied. Are --from and --to the right way round?",
      name));
}

std::string shell_word(const std::string& word) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("/.:_-").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (std::ranges::all_of(word, is_plain)) return word;
  return fmt::format("'{}'", absl::StrReplaceAll(word, {{"'", R"('\'')"}}));
}

std::string way_back(const Client& to, const std::string& backup_file) {
  return fmt::format(
      "What it held is saved in {}. To put that back: berth placement copy --from {} --to {} "
      "--overwrite",
      backup_file, shell_word(backup_file), shell_word(to.name()));
}

CopyResult transfer(const Origin& from, const Change& source, const Change& present, Client& to,
                    const CopyOptions& options) {
  check_not_empty(from.name, source.providers.size());
  CopyResult result{source.providers.size(), source.consumers.size()};
  if (differences(source, present).empty()) return result;
  if (!present.providers.empty() && !options.overwrite) {
    throw InputError(fmt::format("{} already has {}. To replace all that it holds, add --overwrite",
                                 to.name(), counted(std::ssize(present.providers), "provider")));
  }
  const bool erases = !present.providers.empty();
  if (erases) {
    check_still(from.name, source, read_for(to, from));
    check_still(to.name(), present, download_cloud(to));
    // Otherwise the backup could not be put back.
    check_writable(to.name(), present, to);
  }
  check_writable(from.name, source, to);
  ensure_standard_names(source, to);
  if (erases) {
    save_backup(present, options.backup_file);
    options.progress(fmt::format("saved {} to {}, which --from can put back; erasing", to.name(),
                                 options.backup_file));
  }
  std::string_view state = "half erased";
  try {
    erase(present, to);
    state = "half written";
    options.progress("writing");
    upload(source, to);
    state = "written, but not verified";
    options.progress("verifying");
    result.differences = differences(read_for(to, from), download_cloud(to));
  } catch (const std::runtime_error& error) {
    std::string_view cause = error.what();
    if (cause.ends_with('.')) cause.remove_suffix(1);
    throw ServerError(
        fmt::format("{}. {} is {}. {}", cause, to.name(), state,
                    erases ? way_back(to, options.backup_file)
                           : "It had no providers before. To copy again, add --overwrite"));
  }
  return result;
}

}  // namespace

CopyResult copy_cloud(Client& from, Client& to, const CopyOptions& options) {
  options.progress("reading");
  check_not_empty(from.name(), list_providers(from).size());
  const Origin origin{from.name(), [&] { return download_cloud(from); }};
  Change source;
  const auto read_source = [&] { source = read_for(to, origin); };
  if (!list_providers(to).empty()) {
    check_distinct(from, to, read_source);
    return transfer(origin, source, download_cloud(to), to, options);
  }
  // An empty target is not the source, and has nothing to lose for as long as it stays empty.
  read_source();
  const Change present = download_cloud(to);
  check_still(to.name(), {}, {.providers = present.providers});
  return transfer(origin, source, present, to, options);
}

CopyResult restore_cloud(const std::string& backup_file, Client& to, const CopyOptions& options) {
  options.progress("reading");
  Change saved = load_backup(backup_file);
  const Origin origin{backup_file, [&] { return saved; }};
  return transfer(origin, read_for(to, origin), download_cloud(to), to, options);
}

}  // namespace berth::placement
