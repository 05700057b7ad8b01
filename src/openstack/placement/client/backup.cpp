#include "openstack/placement/client/backup.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <filesystem>
#include <memory>
#include <system_error>

#include "document/writer.h"
#include "openstack/common/text_file.h"
#include "openstack/common/words.h"
#include "openstack/placement/cloud/names.h"
#include "openstack/placement/cloud/rows.h"

namespace berth::placement {
namespace {

constexpr std::string_view kBackupKey = "berth_placement_backup";
constexpr std::int64_t kBackupVersion = 1;

std::string as_backup(const Change& records) {
  Writer out(Writer::Syntax::kJson);
  JsonParser parser;
  out.begin_object().field(kBackupKey, kBackupVersion).key("records").begin_array();
  for_each_row(records, [&](const StoredRow& row) {
    out.begin_object().field("kind", row.kind).field("name", row.name);
    out.field("body", parser.parse(row.body)).end_object();
  });
  return out.end_array().end_object().take() + "\n";
}

void check_call(bool succeeded) {
  if (!succeeded) throw std::system_error(errno, std::generic_category());
}

using OpenFile = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;

void write_new_file(const std::string& path, std::string_view text) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
  check_call(descriptor >= 0);
  try {
    const OpenFile file(fdopen(descriptor, "w"), std::fclose);
    write_all(file.get(), text);
    check_call(std::fflush(file.get()) == 0 && fsync(descriptor) == 0);
    const OpenFile folder(std::fopen(std::filesystem::absolute(path).parent_path().c_str(), "re"),
                          std::fclose);
    check_call(folder && fsync(fileno(folder.get())) == 0);
  } catch (const std::system_error&) {
    unlink(path.c_str());
    throw;
  }
}

void expect(bool holds, std::string_view record, std::string_view fault) {
  if (!holds) throw InputError(fmt::format("{} {}", record, fault));
}

bool fits(std::string_view text, std::size_t most) {
  return openstack::count_characters(text) <= most;
}

bool is_name(const Symbol& name) {
  return is_well_formed(name.str()) && fits(name.str(), kLongestName);
}

void check_provider(const Change& records, const Provider& provider) {
  const std::string record = fmt::format("provider {}", provider.uuid.str());
  expect(fits(provider.name, kLongestProviderName), record, "has a name that is too long");
  std::size_t depth = 0;
  for (auto above = provider.parent; above; above = records.providers.at(*above)->parent) {
    expect(records.providers.contains(*above), record, "is below a provider that is missing");
    expect(++depth < records.providers.size(), record, "is below itself");
  }
  for (const Symbol& trait : provider.traits) {
    expect(records.names.contains({Vocabulary::kTraits, trait}), record,
           "has a trait that is missing");
  }
  for (const auto& [name, inventory] : provider.inventories) {
    expect(records.names.contains({Vocabulary::kResourceClasses, name}), record,
           "has a resource class that is missing");
    expect(inventory.allocation_ratio <= Inventory::kLargestRatio, record,
           "has an allocation ratio that is too large");
    expect(inventory.capacity() >= 0, record, "has a capacity below zero");
  }
}

void check_consumer(const Change& records, const Consumer& consumer) {
  const std::string record = fmt::format("consumer {}", consumer.uuid.str());
  for (const Symbol& owner : {consumer.project, consumer.user}) {
    expect(!owner.empty(), record, "lacks its project or user");
    expect(fits(owner.str(), kLongestName), record, "has a project or user that is too long");
  }
  expect(consumer.type.empty() || is_name(consumer.type), record, "has a type that is not valid");
  expect(!consumer.allocations.empty(), record, "holds nothing");
  for (const auto& [provider, resources] : consumer.allocations) {
    expect(records.providers.contains(provider), record, "uses a provider that is missing");
    expect(!resources.empty(), record, "holds nothing of a provider");
    for (const auto& [name, amount] : resources) {
      expect(amount > 0, record, "holds an amount of zero");
      expect(records.providers.at(provider)->inventories.contains(name), record,
             "uses an inventory that is missing");
    }
  }
}

Change parse_backup(std::string_view text) {
  JsonParser parser;
  const Value backup = parser.parse(text);
  const Value version = backup.require(kBackupKey);
  if (version.integer() != kBackupVersion) version.fail("a newer berth wrote it");
  Change records;
  JsonParser row_parser;
  for (const Value row : backup.require("records").items()) {
    expect(row["body"].is(Value::Type::kObject), row["name"].string(), "has no body");
    const std::string body = row["body"].json();
    add_row(records, {row["kind"].string(), row["name"].string(), body}, row_parser);
  }
  check_records(records);
  return records;
}

}  // namespace

void check_records(const Change& records) {
  for (const auto& [key, known] : records.names) {
    expect(is_name(key.second), key.second.str(), "is not a valid name");
  }
  std::set<std::string_view> names;
  for (const auto& [uuid, provider] : records.providers) {
    expect(names.insert(provider->name).second, uuid.str(), "has the name of another provider");
    check_provider(records, *provider);
  }
  for (const auto& [uuid, consumer] : records.consumers) check_consumer(records, *consumer);
}

void save_backup(const Change& records, const std::string& path) {
  try {
    write_new_file(path, as_backup(records));
  } catch (const std::system_error& error) {
    throw InputError(fmt::format(
        "cannot save the target to {}: {}. Nothing was erased; name another file with --backup",
        path, error.code().message()));
  }
  if (load_backup(path) != records) {
    throw InputError(fmt::format("{} does not read back as written. Nothing was erased", path));
  }
}

Change load_backup(const std::string& path) {
  const std::string text = openstack::read_text_file(path);
  try {
    return parse_backup(text);
  } catch (const std::runtime_error& error) {
    throw InputError(fmt::format("{} is not a whole backup of Placement: {}", path, error.what()));
  }
}

}  // namespace berth::placement
