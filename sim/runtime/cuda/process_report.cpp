#include "sim/runtime/cuda/process_report.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <utility>

#include "sim/diagnostics/language.hpp"
#include "sim/diagnostics/render.hpp"
#include "sim/diagnostics/triage.hpp"
#include "sim/host/environment.hpp"
#include "sim/runtime/cuda/call_site.hpp"
#include "sim/runtime/files.hpp"
#include "sim/runtime/report/terminal.hpp"
#include "sim/runtime/settings.hpp"

namespace b200sim::runtime {
namespace {

/// False where a test runner or a script has captured it.
bool user_sees_stderr() { return stderr_identity() == host::environment_variable(kStderrVariable); }

}  // namespace

ProcessReport& process_report() {
  static auto& instance = *new ProcessReport;
  return instance;
}

ProcessReport::ProcessReport() : journal_path_(host::environment_variable(kJournalVariable)), process_(getpid()) {
  std::atexit([] { process_report().close(); });
}

const diagnostics::Policy& ProcessReport::policy() {
  if (!policy_) policy_ = Settings::from_environment().policy();
  return *policy_;
}

void ProcessReport::show(diagnostics::Finding finding, Fate fate) {
  fit_to_language(finding);
  const std::scoped_lock lock(mutex_);
  const bool is_new = findings_.add(finding);
  if (!is_new && fate == Fate::provisional) return;
  // The record comes first, since printing to a closed pipe can end the process.
  record(journal_record(finding, fate, user_sees_stderr()));
  if (is_new) print_to_stderr(render(finding, stderr_palette()));
}

void ProcessReport::show_early(const diagnostics::FindingList& findings) {
  for (const diagnostics::Finding& finding : triage(findings, *policy_).shown) show(finding, Fate::provisional);
}

void ProcessReport::show_positions(const machine::Launch& launch, const machine::LaunchResult& result) {
  const std::string text = render_message("interrupted", "where the warps of `" + launch.kernel->display_name + "` are",
                                          result.positions, "", stderr_palette());
  if (!user_sees_stderr()) record(unseen_text_record(text));
  print_to_stderr(text);
}

void ProcessReport::watch(machine::RunOptions& options) {
  policy();
  options.on_finding = [this](const diagnostics::Finding& finding) { early_.add(finding); };
  // Without `b200sim run`, Ctrl-C is the program's own business.
  if (journal_path_.empty()) return;
  if (running_launches_++ == 0) interrupts_.emplace();
  options.interrupt = &CaughtInterrupts::flag();
}

void ProcessReport::add(const diagnostics::FindingList& findings) {
  if (findings.empty()) return;
  const diagnostics::Triage result = triage(findings, policy());
  for (const diagnostics::Finding& finding : result.silenced) record(journal_record(finding, Fate::silenced, false));
  for (const diagnostics::Finding& finding : result.shown) {
    if (finding.is_error()) {
      ++error_count_;
      untaken_errors_.add(finding);
    }
    show(finding, Fate::reported);
  }
  require_journal();
}

void ProcessReport::add(const machine::Finding& finding) {
  diagnostics::FindingList alone;
  alone.add(finding);
  add(alone);
}

void ProcessReport::refuse_call(machine::Finding finding) {
  finding.locations = locate_host_call();
  add(finding);
  throw CallError{static_cast<cudaError_t>(info(finding.code).cuda_error)};
}

void ProcessReport::add(const machine::Launch& launch, const machine::LaunchResult& result) {
  early_.clear();
  std::fwrite(result.output.data(), 1, result.output.size(), stdout);
  if (!result.output.empty()) std::fflush(stdout);
  record(journal_record(launch, result));
  add(result.findings);
  require_journal();
  // A benchmark repeats one launch many times.
  if (!result.summary.empty() && summaries_.insert(result.summary).second) {
    print_to_stderr(result.summary + (result.summary.ends_with('\n') ? "" : "\n"));
  }
  if (result.outcome == machine::LaunchResult::Outcome::interrupted) show_positions(launch, result);
  // A refused launch was never watched.
  if (result.outcome != machine::LaunchResult::Outcome::refused && running_launches_ > 0) --running_launches_;
  if (running_launches_ == 0) interrupts_.reset();
  CaughtInterrupts::die_if_caught();
}

std::string ProcessReport::take_errors() {
  std::string reports;
  for (diagnostics::Finding finding : std::exchange(untaken_errors_, {})) {
    fit_to_language(finding);
    reports += render(finding, {});
  }
  return reports;
}

void ProcessReport::stop(const Stop& stop) {
  print_to_stderr(stop);
  record(journal_record(stop, user_sees_stderr()));
  close();
  std::fflush(nullptr);
  _exit(stop.status);  // exit handlers would call CUDA again
}

void ProcessReport::record(const std::string& line) {
  const std::scoped_lock lock(mutex_);
  if (journal_path_.empty()) {
    own_journal_ += line;
    return;
  }
  try {
    append_to_file(journal_path_, line);
  } catch (const Stop& failure) {
    journal_failure_ = failure.message;
  }
}

void ProcessReport::require_journal() const {
  if (journal_failure_.empty()) return;
  throw Stop{kExitBadInput, "the run's findings cannot be kept: " + journal_failure_,
             "make room there, or set TMPDIR to another folder"};
}

void ProcessReport::close() {
  if (!journal_path_.empty() || getpid() != process_) return;
  try {
    const Settings settings = Settings::from_environment();
    std::istringstream journal(own_journal_);
    const Report report = make_report(journal, settings);
    if (report.needs_attention()) print_to_stderr(report.closing(stderr_palette()));
    if (!settings.json.empty()) write_file(settings.json, report.json);
  } catch (const Stop& failure) {
    if (own_journal_.find(failure.message) == std::string::npos) print_to_stderr(failure);
  }
}

}  // namespace b200sim::runtime
