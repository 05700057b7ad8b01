#include "openstack/nova_live/service_row.h"

namespace berth::nova {

void report_alive(Link& database, const std::string& host) {
  const std::string now = sql_time(std::chrono::system_clock::now());
  const auto row = database.first_row(
      "SELECT id FROM services WHERE host = :a AND `binary` = 'nova-scheduler' AND deleted = 0",
      {host}, 1);
  if (row) {
    database.execute(
        "UPDATE services SET report_count = report_count + 1, last_seen_up = :a, updated_at = :b "
        "WHERE id = :c",
        {now, now, row->front()});
    return;
  }
  // A nova-scheduler refuses to start if all of its kind are newer, so the version is not too high.
  // A replica on this host may be making the same row.
  database.execute(
      "INSERT IGNORE INTO services (uuid, host, `binary`, topic, report_count, disabled, "
      "forced_down, deleted, created_at, last_seen_up, version) "
      "SELECT :a, :b, 'nova-scheduler', 'scheduler', 1, 0, 0, 0, :c, :d, COALESCE(MIN(version), 0) "
      "FROM services WHERE `binary` = 'nova-conductor' AND deleted = 0",
      {openstack::Uuid::random().str(), host, now, now});
}

}  // namespace berth::nova
