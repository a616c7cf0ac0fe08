#include "sim/cli/run.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <fstream>

#include "sim/cli/run_compile.hpp"
#include "sim/cli/run_traces.hpp"
#include "sim/cli/supervisor.hpp"
#include "sim/diagnostics/render.hpp"
#include "sim/host/environment.hpp"
#include "sim/host/files.hpp"
#include "sim/host/temporary_folder.hpp"
#include "sim/runtime/files.hpp"
#include "sim/runtime/report/journal.hpp"
#include "sim/runtime/report/terminal.hpp"

namespace b200sim::cli {
namespace {

namespace fs = std::filesystem;
using runtime::kExitBadInput;
using runtime::Stop;

constexpr std::string_view kStandardOutput = "-";
constexpr std::string_view kNoKernelRan =
    "b200sim: no kernel ran. If one should have, check that nothing cleared the environment, as `env -i` does\n";

/// Preloading wins over a program's RPATH, and over a dlopen by name. What was preloaded already stays first, as a
/// sanitizer's library must.
void preload_stand_ins() {
  std::string list;
  for (const std::string& earlier :
       {std::string(B200SIM_SANITIZER_LIBRARY), host::environment_variable("LD_PRELOAD")}) {
    if (!earlier.empty()) list += earlier + ':';
  }
  const std::string folder = stand_in_folder();
  list += fmt::format("{0}/libcudart.so.13:{0}/libcuda.so.1:{0}/libcudart.so.12", folder);
  // These are built only with a toolkit that has cuBLAS.
  if (fs::exists(folder + "/libcublas.so.13"))
    list += fmt::format(":{0}/libcublas.so.13:{0}/libcublasLt.so.13:{0}/libcublas-any.so", folder);
  setenv("LD_PRELOAD", list.c_str(), 1);
  // AddressSanitizer refuses to start after any other library, in case that replaces malloc. Ours do not.
  setenv("ASAN_OPTIONS", ("verify_asan_link_order=0:" + host::environment_variable("ASAN_OPTIONS")).c_str(), 1);
}

/// Any Python that the program starts then runs sim/python/sitecustomize.py.
void hook_python() {
  const std::string earlier = host::environment_variable("PYTHONPATH");
  setenv("PYTHONPATH", (stand_in_folder() + "/python" + (earlier.empty() ? "" : ":") + earlier).c_str(), 1);
}

/// Finds a bad path before the run and not after it, and lets the program change its working directory.
void prepare_paths(runtime::Settings& settings) {
  for (std::string* path : {&settings.trace, &settings.dump_ptx, &settings.ptx_from, &settings.suppressions}) {
    if (!path->empty()) *path = fs::absolute(*path);
  }
  if (!settings.trace.empty()) runtime::append_to_file(settings.trace, "");
  if (!settings.dump_ptx.empty()) fs::create_directories(settings.dump_ptx);
  if (!settings.ptx_from.empty() && !fs::is_directory(settings.ptx_from)) {
    throw Stop{kExitBadInput, "--ptx-from needs a folder, and " + settings.ptx_from + " is not one",
               "make it with --dump-ptx"};
  }
}

bool is_program(const std::string& path) {
  std::error_code ignored;
  std::string start(4, '\0');
  if (fs::is_regular_file(path, ignored)) std::ifstream(path).read(start.data(), start.size());
  return path.ends_with(".cu") || path.ends_with(".py") || start == "\177ELF" || start.starts_with("#!");
}

/// `b200sim run --json kernel.cu ...` with the report's name forgotten must not destroy the file.
void check_outputs(const RunRequest& request) {
  for (const std::string& output : {request.settings.json, request.settings.trace}) {
    std::error_code ignored;
    if (is_program(output) || fs::equivalent(output, request.command[0], ignored) ||
        fs::equivalent(output, request.settings.suppressions, ignored)) {
      throw Stop{kExitBadInput, "refusing to write a report over " + output, "give --json and --trace a file name"};
    }
  }
  const std::string& json = request.settings.json;
  if (!json.empty() && json != kStandardOutput) runtime::append_to_file(json, "");
}

Ending compile_and_run(const RunRequest& request, const host::TemporaryFolder& folder, const std::string& journal) {
  runtime::Settings settings = request.settings;
  prepare_paths(settings);
  std::vector<std::string> command = request.command;
  if (const std::string source = command[0]; source.ends_with(".cu")) {
    command[0] = folder.path("program");
    const Ending built =
        run_and_wait(nvcc_command(source, command[0], settings.device_spec(), request.nvcc_flags), Output::to_stderr);
    if (built.interrupted) return built;
    if (built.status != 0) {
      const bool has_main = host::read_file(source).value_or("").find("main") != std::string::npos;
      throw Stop{kExitBadInput, "nvcc could not build " + source,
                 has_main ? "its messages are above; pass include folders and other flags as `-X -Iinclude`"
                          : "the file needs a main function that launches its kernels"};
    }
  } else if (!request.nvcc_flags.empty()) {
    throw Stop{kExitBadInput, "--nvcc-flag is for a .cu file, and " + source + " is not one"};
  }
  settings.export_to_environment();
  setenv(runtime::kJournalVariable, journal.c_str(), 1);
  setenv(runtime::kStderrVariable, runtime::stderr_identity().c_str(), 1);
  preload_stand_ins();
  hook_python();
  const Ending ending = run_and_wait(command, Output::own);
  if (!settings.trace.empty()) gather_traces(journal, settings.trace);
  const std::string lookups = host::read_file(journal + runtime::kPtxLookupsSuffix).value_or("");
  if (!ending.interrupted && !lookups.empty() && lookups.find(runtime::kPtxFound) == std::string::npos) {
    throw Stop{kExitBadInput,
               "no file in " + settings.ptx_from + " belongs to a module that the program used, so it ran its own PTX",
               "a file is named after the module's original PTX: after a rebuild, use --dump-ptx again"};
  }
  return ending;
}

/// Calls `step`; if that stops the run, says why.
std::optional<Stop> attempt(const auto& step) {
  Stop stop;
  try {
    step();
    return std::nullopt;
  } catch (const Stop& thrown) {
    stop = thrown;
  } catch (const host::NoTemporaryFolder&) {
    stop = {kExitBadInput, host::NoTemporaryFolder::kCause, host::NoTemporaryFolder::kCure};
  } catch (const fs::filesystem_error& error) {
    stop.message = fmt::format("cannot use {}: {}", error.path1().string(), error.code().message());
  }
  runtime::print_to_stderr(stop);
  return stop;
}

/// A test runner keeps its children's stderr to itself, and often drops it.
void show_unseen(const runtime::Report& report) {
  for (const diagnostics::Finding& finding : report.unseen_findings) {
    runtime::print_to_stderr(render(finding, runtime::stderr_palette()));
  }
  runtime::print_to_stderr(report.unseen_text);
  if (report.unseen_stop) runtime::print_to_stderr(*report.unseen_stop);
}

Ending run_and_report(const RunRequest& request) {
  // A bad device or policy is found before anything is built.
  request.settings.device_spec();
  request.settings.policy();
  check_outputs(request);
  const host::TemporaryFolder folder;
  const std::string journal = folder.path("journal");
  Ending ending;
  if (const auto stop = attempt([&] { ending = compile_and_run(request, folder, journal); })) {
    runtime::append_to_file(journal, journal_record(*stop, true));
  }

  std::ifstream records(journal);
  const runtime::Report report = runtime::make_report(records, request.settings);
  std::signal(SIGPIPE, SIG_IGN);  // nobody may be reading stderr, and the JSON is still to be written
  show_unseen(report);
  if (ending.signal != 0 && !ending.interrupted) {
    runtime::print_to_stderr(fmt::format("b200sim: {} was killed by signal {} ({})\n", request.command[0],
                                         ending.signal, strsignal(ending.signal)));
  }
  const bool ran_to_its_end = ending.signal == 0 && !report.stop_status;
  if (ran_to_its_end && report.launches == 0 && report.errors == 0) runtime::print_to_stderr(kNoKernelRan);
  if (report.needs_attention() || (ran_to_its_end && runtime::stderr_is_terminal())) {
    runtime::print_to_stderr(report.closing(runtime::stderr_palette()));
  }
  if (request.settings.json == kStandardOutput) {
    runtime::append_to_file("/dev/stdout", report.json);
  } else if (!request.settings.json.empty()) {
    runtime::write_file(request.settings.json, report.json);
  }
  if (!ending.interrupted) {
    ending.status = report.stop_status.value_or(report.errors > 0 ? runtime::kExitFindings : ending.status);
  }
  return ending;
}

}  // namespace

std::string stand_in_folder() {
  const fs::path prefix = fs::read_symlink("/proc/self/exe").parent_path().parent_path();
  for (const char* libraries : {"lib", B200SIM_INSTALL_LIBDIR}) {
    const fs::path folder = prefix / libraries / "b200sim";
    if (!fs::exists(folder / "libcudart.so.13")) continue;
    // The loader splits its lists at these characters and has no way to quote them.
    if (folder.string().find_first_of(" :;$") == std::string::npos) return folder;
    return fmt::format("/proc/{}/fd/{}", getpid(), open(folder.c_str(), O_PATH | O_CLOEXEC));
  }
  throw Stop{kExitBadInput, fmt::format("the stand-in CUDA libraries are not in {}/lib/b200sim", prefix.string()),
             "keep bin/ and lib/ together when you move b200sim"};
}

int run_program(const RunRequest& request) {
  // The next file to be opened would take a closed stderr's number, and the reports with it.
  if (fcntl(STDERR_FILENO, F_GETFD) < 0) dup2(open("/dev/null", O_WRONLY), STDERR_FILENO);
  Ending ending;
  if (const auto stop = attempt([&] { ending = run_and_report(request); })) return stop->status;
  if (ending.interrupted) std::raise(ending.signal);  // so that a shell's loop stops too
  return ending.status;
}

}  // namespace b200sim::cli
