// What verify and bench print and write.
#pragma once

#include <optional>

#include "kernels/harness/reference.hpp"

namespace b200attn::cli {

struct Result {
  int stage;
  harness::Case test;
  harness::Accuracy accuracy;
  std::optional<double> seconds, tflops, published_tflops;
};

class Report {
 public:
  /// Prints the device's name. Fails now if `json_path` cannot be written, rather than after the work.
  explicit Report(std::string json_path);

  bool simulated() const { return device_.find("simulated") != std::string::npos; }
  bool has_estimates() const { return device_.find("[estimated times]") != std::string::npos; }
  /// What this run's times are.
  const char* basis() const { return simulated() ? "estimated" : "measured"; }

  void add(const Result& result) { results_.push_back(result); }
  /// Prints the verdict, writes the JSON file, and returns whether everything passed.
  bool finish() const;

 private:
  void write_json() const;

  std::string json_path_;
  std::string device_;
  std::vector<Result> results_;
};

/// "batch 2, heads 2, Q 512, KV 640, ...", leaving out options at their usual values.
std::string describe(const harness::Case& test);
/// The stage's number and name, at a fixed width.
std::string kernel_column(int stage);
/// Says so if the reference covers only a sample of the rows.
void print_sampling(const harness::Case& test, const harness::Reference& reference);

}  // namespace b200attn::cli
