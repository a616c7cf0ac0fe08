#include "sim/runtime/cuda/reporter.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "sim/diagnostics/triage.hpp"
#include "sim/runtime/cuda/call_site.hpp"
#include "sim/runtime/files.hpp"
#include "sim/runtime/report/journal.hpp"
#include "sim/runtime/report/render.hpp"
#include "sim/runtime/settings.hpp"

namespace b200sim::runtime {

Reporter& reporter() {
  static auto& instance = *new Reporter;
  return instance;
}

Reporter::Reporter() : journal_path_(environment_variable(kJournalVariable)), process_(getpid()) {
  std::atexit([] { reporter().close(); });
}

void Reporter::add(const diagnostics::FindingList& findings) {
  if (findings.empty()) return;
  const diagnostics::Triage result = triage(findings, {.strict = Settings::from_environment().strict});
  for (const machine::Finding& finding : result.shown) {
    if (finding.is_error()) ++error_count_;
    record(journal_record(finding));
    if (findings_.add(finding)) print_to_stderr(render(finding, Palette::for_stderr()));
  }
}

void Reporter::add(const machine::Finding& finding) {
  diagnostics::FindingList alone;
  alone.add(finding);
  add(alone);
}

void Reporter::refuse_call(machine::Finding finding) {
  finding.locations = locate_host_call();
  add(finding);
  throw CallError{static_cast<cudaError_t>(info(finding.code).cuda_error)};
}

void Reporter::add(const machine::Launch& launch, const machine::LaunchResult& result) {
  std::fwrite(result.output.data(), 1, result.output.size(), stdout);
  if (!result.output.empty()) std::fflush(stdout);
  record(journal_record(launch, result));
  add(result.findings);
  // A benchmark repeats one launch many times.
  if (!result.summary.empty() && summaries_.insert(result.summary).second) {
    print_to_stderr(result.summary + (result.summary.ends_with('\n') ? "" : "\n"));
  }
}

void Reporter::stop(const Stop& stop) {
  print_to_stderr(render(stop, Palette::for_stderr()));
  try {
    record(journal_record(stop));
  } catch (const Stop& failure) {
    print_to_stderr(render(failure, Palette::for_stderr()));
  }
  close();
  std::fflush(nullptr);
  _exit(stop.status);  // exit handlers would call CUDA again
}

void Reporter::record(const std::string& line) {
  if (journal_path_.empty()) {
    own_journal_ += line;
  } else {
    append_to_file(journal_path_, line);
  }
}

void Reporter::close() {
  if (!journal_path_.empty() || getpid() != process_) return;
  try {
    const Settings settings = Settings::from_environment();
    const Report report = make_report(own_journal_, settings.device_spec());
    if (report.needs_attention()) print_to_stderr(report.closing(Palette::for_stderr()));
    if (!settings.json.empty()) write_file(settings.json, report.json);
  } catch (const Stop& failure) {
    if (own_journal_.find(failure.message) == std::string::npos)
      print_to_stderr(render(failure, Palette::for_stderr()));
  }
}

}  // namespace b200sim::runtime
