#include "cli/run.h"

#include <absl/time/clock.h>
#include <fmt/core.h>
#include <unistd.h>

#include <filesystem>
#include <future>

#include "base/log.h"
#include "base/stop_signal.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/run_config.h"
#include "cli/run_console.h"
#include "cli/run_port.h"
#include "kube/live/secure_port.h"

namespace berth::cli {
namespace {

constexpr std::int64_t kDebugVerbosity = 4;

// As klog has it: an error is a line without `v`, and a warning is like any other.
std::string json_log_line(LogLevel level, std::string_view message, std::source_location caller) {
  const std::filesystem::path file(caller.file_name());
  Writer line;
  line.begin_object().field("ts", static_cast<double>(absl::ToUnixMicros(absl::Now())) / 1000);
  line.field("caller", fmt::format("{}/{}:{}", file.parent_path().filename().string(),
                                   file.filename().string(), caller.line()));
  line.field("msg", message);
  if (level != LogLevel::kError) line.field("v", level == LogLevel::kDebug ? kDebugVerbosity : 0);
  return line.end_object().take();
}

void set_up_log(const RunFlags& flags) {
  if (flags.verbosity >= kDebugVerbosity) set_log_level(LogLevel::kDebug);
  set_log_style(flags.logging_format == "json" ? LogStyle{json_log_line, flags.splits_json_log}
                                               : LogStyle{nullptr, flags.splits_text_log});
}

// With --version=v1.2.3, kube-scheduler only changes the version that it reports, and runs.
bool wants_version(const RunFlags& flags) {
  const std::string asked = flags.version.value_or("false");
  if (asked == "true" || asked == "raw") return true;
  if (asked == "false" || asked.starts_with('v')) return false;
  throw InputError(fmt::format("--version: \"{}\" is not true, false, raw or vX.Y.Z", asked));
}

void refuse_label_lists(const RunFlags& flags) {
  if (flags.allowed_labels.empty() && flags.allowed_labels_file.empty()) return;
  throw InputError(fmt::format(
      "--allow-metric-labels{}: berth cannot rewrite labels. Use --disabled-metrics, or relabel "
      "in Prometheus",
      flags.allowed_labels.empty() ? "-manifest" : ""));
}

// If the log is in JSON, the summary is one line of JSON too.
void print_summary(const kube::LiveScheduler& scheduler) try {
  if (!scheduler.is_shadow()) return;
  const kube::ShadowSummary& summary = scheduler.shadow_summary();
  if (log_style().format != nullptr) {
    Writer line(Writer::Syntax::kCompactJson, stdout);
    summary.write(line);
    line.finish();
  } else {
    print_as("table", {}, [&](Page& page) { summary.show(page); });
  }
  std::fflush(stdout);
} catch (const std::system_error& error) {
  log(LogLevel::kError, std::string("cannot print the summary: ") + error.what());
}

void run_until_signalled(const std::function<void(const std::stop_token&)>& work,
                         const StopSignal& signal, const std::function<void()>& report) {
  std::stop_source stop;
  std::future<void> ended = std::async(std::launch::async, [&] {
    try {
      work(stop.get_token());
    } catch (...) {
      kill(getpid(), SIGTERM);
      throw;
    }
  });
  signal.wait(report);
  log(LogLevel::kInfo, "stopping");
  stop.request_stop();
  ended.get();
  report();
}

void run_scheduler(const RunFlags& flags) {
  http::ServerOptions listening = listening_of(flags);
  const kube::LiveSettings settings = live_settings(flags);
  auto guarding = guarding_of(flags, settings.own_namespace, listening);
  const StopSignal signal;
  kube::Doorkeeper doorkeeper(doorkeeping_of(flags, settings.access));
  if (!settings.shadow) {
    log(LogLevel::kInfo, settings.qps > 0 ? fmt::format("writes: {} a second, {} in a burst",
                                                        settings.qps, settings.burst)
                                          : "writes: no limit but the server's");
  }
  kube::LiveScheduler scheduler(settings);
  if (guarding && !settings.shadow) guarding->signature = scheduler.signature();
  std::optional<kube::Guard> guard;
  if (guarding) guard.emplace(*guarding, settings.access, scheduler).prepare(listening);
  std::optional<RunConsole> console;
  if (flags.serves_console) console.emplace(scheduler, doorkeeper);
  std::optional<http::Server> server;
  if (flags.secure_port != 0) {
    server.emplace(listening, [&](const http::Request& request) {
      if (console && RunConsole::is_for_it(request)) return console->answer(request);
      return kube::answer_at_secure_port(request, scheduler, doorkeeper, guard ? &*guard : nullptr);
    });
    log(LogLevel::kInfo, "serving at https://" + to_string(server->address()));
  }
  const auto work = [&](const std::stop_token& stop) {
    if (!flags.tolerates_lookup_failure) doorkeeper.trust().insist_on_lookup(stop);
    scheduler.run(stop);
  };
  run_until_signalled(work, signal, [&] { print_summary(scheduler); });
}

ExitCode obey(const RunFlags& flags) {
  set_up_log(flags);
  refuse_label_lists(flags);
  if (wants_version(flags)) {
    write_all(stdout, fmt::format("berth {}\n", version()));
  } else if (!flags.write_config_to.empty()) {
    write_config(flags);
  } else {
    run_scheduler(flags);
  }
  return ExitCode::kYes;
}

}  // namespace

Command run_command() {
  const auto flags = std::make_shared<RunFlags>();
  return {.name = "run",
          .summary = "Schedule a live cluster's pods, in place of kube-scheduler or beside it.",
          .example = "berth run --shadow --secure-port 0 --decision-log decisions.jsonl",
          .options = options_for(*flags),
          .run = [flags] { return obey(*flags); }};
}

}  // namespace berth::cli
