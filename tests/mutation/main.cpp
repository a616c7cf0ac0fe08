// b200mutate: docs/mutation.md.
#include <fmt/core.h>
#include <fnmatch.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <atomic>
#include <deque>
#include <map>
#include <random>
#include <thread>

#include "tests/mutation/survivors.hpp"
#include "tests/support/paths.hpp"

namespace b200sim::mutation {
namespace {

struct Options {
  std::vector<std::string> kernels = all_kernels();
  std::string only = "*";
  size_t sample = 0;
  uint32_t seed = 1;
  uint32_t jobs = std::max(1U, std::thread::hardware_concurrency());
  bool list_all = false;
  bool show_reports = false;
};

struct Trial {
  const Subject* subject;
  const Mutant* mutant;
  std::string title;
  Verdict verdict;
};

std::vector<Trial> choose_trials(const std::deque<Subject>& subjects, const Options& options) {
  std::vector<Trial> all;
  for (const Subject& subject : subjects) {
    for (const Mutant& mutant : subject.mutants()) {
      std::string title = title_of(subject.name(), mutant);
      if (fnmatch(options.only.c_str(), title.c_str(), FNM_EXTMATCH) == 0)
        all.push_back({&subject, &mutant, std::move(title)});
    }
  }
  if (options.sample == 0) return all;
  std::vector<Trial> sample;
  std::ranges::sample(all, std::back_inserter(sample), options.sample, std::mt19937(options.seed));
  return sample;
}

void run_trials(std::vector<Trial>& trials, uint32_t jobs) {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> workers(jobs);
  for (std::jthread& worker : workers) {
    worker = std::jthread([&] {
      for (size_t i = next++; i < trials.size(); i = next++)
        trials[i].verdict = trials[i].subject->try_mutant(*trials[i].mutant);
    });
  }
}

std::string describe(const Verdict& verdict) {
  constexpr const char* kNames[] = {"error", "warning", "no finding, right results", "no finding, wrong results",
                                    "the run failed"};
  std::string text = kNames[static_cast<size_t>(verdict.kind)];
  for (const std::string& finding : verdict.findings) text += ' ' + finding;
  return text;
}

struct Tally {
  size_t errors = 0;
  size_t warnings = 0;
  size_t equivalent = 0;
  size_t missed = 0;
  size_t unlisted = 0;

  void count(const Verdict& verdict, const Excuse* excuse) {
    if (verdict.is_found()) {
      ++(verdict.kind == Verdict::Kind::error ? errors : warnings);
    } else if (excuse != nullptr) {
      ++(excuse->is_equivalent ? equivalent : missed);
    } else {
      ++unlisted;
    }
  }
  void print(const std::string& name) const {
    fmt::print("{:>8} {:>8} {:>8} {:>8} {:>11} {:>8} {:>9}\n", name, errors + warnings + equivalent + missed + unlisted,
               errors, warnings, equivalent, missed, unlisted);
  }
};

/// True if every survivor is on the list.
bool print_results(const std::vector<Trial>& trials, const std::vector<Excuse>& excuses, const Options& options) {
  std::map<std::string, Tally> tallies;
  std::map<const Excuse*, std::string> excused;
  Tally total;
  for (const Trial& trial : trials) {
    const bool survives = !trial.verdict.is_found();
    const Excuse* excuse = survives ? find_excuse(excuses, trial.title, trial.verdict.kind) : nullptr;
    tallies[trial.subject->name()].count(trial.verdict, excuse);
    total.count(trial.verdict, excuse);
    const std::string line = fmt::format("{} ({})", trial.title, trial.mutant->place);
    const bool is_unlisted = survives && excuse == nullptr;
    if (excuse != nullptr) excused[excuse] += "  " + line + '\n';
    if (is_unlisted || options.list_all || options.show_reports) {
      fmt::print("{}{}: {}\n", is_unlisted ? "UNLISTED " : "", line, describe(trial.verdict));
    }
    if (options.show_reports || trial.verdict.kind == Verdict::Kind::broken) fmt::print("{}\n", trial.verdict.report);
  }
  for (const auto& [excuse, lines] : excused) {
    fmt::print("\n{}: {}\n{}", excuse->is_equivalent ? "equivalent" : "missed", excuse->reason, lines);
  }
  fmt::print("\n  kernel  mutants    error  warning  equivalent   missed  unlisted\n");
  for (const std::string& kernel : options.kernels) tallies[kernel].print(kernel);
  total.print("all");
  if (total.unlisted != 0) fmt::print("\nFix the checks, or give the reason in tests/mutation/survivors.txt.\n");
  return total.unlisted == 0;
}

int mutate(const Options& options) {
  const auto excuses = read_excuses(test::read_file(test::source_path("tests/mutation/survivors.txt")));
  std::deque<Subject> subjects;
  for (const std::string& kernel : options.kernels) subjects.emplace_back(kernel);
  std::vector<Trial> trials = choose_trials(subjects, options);
  if (trials.empty()) throw std::runtime_error("no mutant matches " + options.only);
  fmt::print(stderr, "trying {} mutants\n", trials.size());
  run_trials(trials, options.jobs);
  return print_results(trials, excuses, options) ? 0 : 1;
}

}  // namespace
}  // namespace b200sim::mutation

int main(int argc, char** argv) {
  b200sim::mutation::Options options;
  CLI::App app("Puts one fault at a time into b200attn's kernels, and sees whether b200sim reports it.", "b200mutate");
  app.add_option("--kernel", options.kernels, "Stages, or general. Default: all")
      ->delimiter(',')
      ->check(CLI::IsMember(options.kernels));
  app.add_option("--only", options.only, "A shell pattern for \"KERNEL CHANGE SOURCE\", as the output shows them");
  app.add_option("--sample", options.sample, "Try only this many, drawn at random");
  app.add_option("--seed", options.seed, "Of the sample");
  app.add_option("--jobs", options.jobs, "Mutants at a time")->check(CLI::Range(1, 1024));
  app.add_flag("--list", options.list_all, "Print every mutant's findings, not only the survivors");
  app.add_flag("--reports", options.show_reports, "Print the whole reports");
  try {
    app.parse(argc, argv);
    return b200sim::mutation::mutate(options);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  } catch (const std::runtime_error& error) {
    fmt::print(stderr, "b200mutate: {}\n", error.what());
    return 2;
  }
}
