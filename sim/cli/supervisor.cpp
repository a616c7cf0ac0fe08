#include "sim/cli/supervisor.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <set>

#include "sim/runtime/stop.hpp"

namespace b200sim::cli {
namespace {

/// Holds the signals that matter here until they are asked for.
class HeldSignals {
 public:
  HeldSignals() {
    std::signal(SIGCHLD, SIG_DFL);  // if it were ignored, the child's status would be lost
    sigemptyset(&held_);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP}) {
      struct sigaction action{};
      sigaction(signal, nullptr, &action);
      if (action.sa_handler != SIG_IGN) sigaddset(&held_, signal);
    }
    sigprocmask(SIG_BLOCK, &held_, &before_);
  }
  ~HeldSignals() { release(); }
  HeldSignals(const HeldSignals&) = delete;
  HeldSignals& operator=(const HeldSignals&) = delete;

  void release() const { sigprocmask(SIG_SETMASK, &before_, nullptr); }
  /// Not positive if the time ran out.
  int next(const timespec* timeout) const { return sigtimedwait(&held_, nullptr, timeout); }

 private:
  sigset_t held_{};
  sigset_t before_{};
};

[[noreturn]] void refuse_program(const std::string& program, int error) {
  std::error_code ignored;
  const char* reason = std::filesystem::is_directory(program, ignored) ? "it is a folder" : std::strerror(error);
  const char* advice =
      program.ends_with(".ptx")
          ? "PTX needs a host program to give it arguments: load it with cuModuleLoad, and run that program"
          : "give a CUDA program, or a .cu file";
  throw runtime::Stop{runtime::kExitBadInput, "cannot run " + program + ": " + reason, advice};
}

/// A file in the working directory needs no "./", unless PATH has a program of its name.
void execute(std::vector<std::string> command) {
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& argument : command) arguments.push_back(argument.data());
  arguments.push_back(nullptr);
  if (command[0].find('/') == std::string::npos) execvp(arguments[0], arguments.data());
  execv(arguments[0], arguments.data());
}

pid_t start(const std::vector<std::string>& command, Output output, const HeldSignals& signals) {
  int errors[2];  // closes when the program starts, and otherwise carries the reason
  if (pipe2(errors, O_CLOEXEC) != 0) refuse_program(command[0], errno);
  const pid_t child = fork();
  if (child == 0) {
    signals.release();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (output == Output::to_stderr) dup2(STDERR_FILENO, STDOUT_FILENO);
    execute(command);
    const int error = errno;
    _exit(write(errors[1], &error, sizeof error) > 0 ? 127 : 126);
  }
  int error = errno;
  close(errors[1]);
  const bool failed = child < 0 || read(errors[0], &error, sizeof error) > 0;
  close(errors[0]);
  if (failed && child > 0) waitpid(child, nullptr, 0);
  if (failed) refuse_program(command[0], error);
  return child;
}

/// Passes a signal to the child, and to each process that it leaves behind, until all have ended.
void interrupt_all(pid_t child, int signal, const HeldSignals& signals) {
  // Long enough for a launch to say where its warps are. A program that ignores the signal is then killed.
  constexpr timespec kGrace{3, 0};
  constexpr const char* kChildren = "/proc/thread-self/children";  // which Linux can be built without
  if (access(kChildren, R_OK) == 0) prctl(PR_SET_CHILD_SUBREAPER, 1);
  std::set<pid_t> signalled;
  for (pid_t ended = 0; (ended = waitpid(-1, nullptr, WNOHANG)) >= 0;) {
    if (ended == child) child = 0;
    if (ended > 0) continue;
    std::ifstream listed(kChildren);
    std::set<pid_t> running(std::istream_iterator<pid_t>(listed), {});
    if (child != 0) running.insert(child);
    for (const pid_t process : running) {
      if (signalled.insert(process).second || signal == SIGKILL) kill(process, signal);
    }
    if (signals.next(&kGrace) != SIGCHLD) signal = SIGKILL;
  }
}

}  // namespace

Ending run_and_wait(const std::vector<std::string>& command, Output output) {
  const HeldSignals signals;
  const pid_t child = start(command, output, signals);

  int interruption = 0;
  int status = 0;
  while (interruption == 0 && waitpid(child, &status, WNOHANG) == 0) {
    if (const int signal = signals.next(nullptr); signal > 0 && signal != SIGCHLD) interruption = signal;
  }
  if (interruption != 0) interrupt_all(child, interruption, signals);
  constexpr timespec kNoWait{};
  for (int signal = 0; (signal = signals.next(&kNoWait)) > 0;) {
    if (signal != SIGCHLD) interruption = signal;
  }
  if (interruption != 0) return {128 + interruption, interruption, true};
  return WIFSIGNALED(status) ? Ending{128 + WTERMSIG(status), WTERMSIG(status)} : Ending{WEXITSTATUS(status)};
}

}  // namespace b200sim::cli
